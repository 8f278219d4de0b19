/* run.h: one request in, one result out. Every subcommand that runs code comes through here. */
#pragma once

#include "config/request.h"
#include "report/result.h"

/* `result` comes from result_start, and tells of any failure. No process or cgroup is left. */
void run_execute(const struct request *request, struct result *result);
