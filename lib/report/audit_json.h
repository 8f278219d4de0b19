/* audit_json.h: the result's `audit` member: what was asked, and what enforced it. */
#pragma once

#include "config/request.h"
#include "report/result.h"

cJSON *audit_json(const struct request *request, const struct result *result,
                  uint64_t *omitted_egress);
