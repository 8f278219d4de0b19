/* run.h: one request in, one result out. Every subcommand that runs code comes through here. */
#pragma once

#include "config/request.h"
#include "report/result.h"
#include "sandbox/sandbox.h"

/* `result` comes from result_start, and tells of any failure. No process or cgroup is left. */
void run_execute(const struct request *request, struct result *result);
/* The same in a prestarted sandbox, which it destroys, or in a new one if that is NULL. It finishes
 * `stdio` too. */
void run_execute_in(struct sandbox *prestarted, struct stdio *stdio, const struct request *request,
                    struct result *result);
