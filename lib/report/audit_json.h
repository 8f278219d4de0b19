/* audit_json.h: the result's `audit` member: what was asked, and what enforced it. */
#pragma once

#include "report/result.h"
#include "request/request.h"

cJSON *audit_json(const struct request *request, const struct result *result,
                  uint64_t *omitted_egress);
