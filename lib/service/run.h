/* run.h: one request in, one result out. Every subcommand that runs code comes through here. */
#pragma once

#include "config/request.h"
#include "report/result.h"
#include "sandbox/sandbox.h"

/* `result` comes from result_start, and records any failure. No process or cgroup is left
 * afterwards. */
void run_execute(const struct request *request, struct result *result);
/* Like run_execute, but uses and destroys the sandbox `prestarted`, or a new one if that is NULL.
 * It also calls stdio_finish on `stdio`. */
void run_execute_in(struct sandbox *prestarted, struct stdio *stdio, const struct request *request,
                    struct result *result);
