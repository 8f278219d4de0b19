/* cases.h: a run with cases: one sandbox to build in, and then a fresh one for each case in turn,
 * so that no case slows another. Runs in: the supervisor. */
#pragma once

#include "config/request.h"
#include "report/result.h"

/* `result` comes from result_start. No process or cgroup is left afterwards. */
void cases_execute(const struct request *request, struct result *result);
