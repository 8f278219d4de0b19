/* result_json.h: the result as agentrun-result(5) describes it. Runs in: the supervisor. */
#pragma once

#include "config/request.h"
#include "report/result.h"

cJSON *result_json(const struct request *request, const struct result *result);
/* One of its `cases`. `matched` is NULL if the case has no answer. */
cJSON *result_json_of_case(const char *name, const struct result *result, const bool *matched);
/* Its `error` member: an object, or null. */
cJSON *result_json_error(const struct error *error);
/* What `apply` and `undo` print. */
cJSON *result_json_of_apply(const struct change_set *set, const struct strlist *hints,
                            const struct error *error);
