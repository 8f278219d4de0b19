/* egress.h: turns the egress log into the result's `audit.egress`, `denied` and hints.
 * Runs in: the supervisor. The log is NULL for a run that made no attempt. */
#pragma once

#include "base/text/json.h"
#include "spec/egress_log.h"

/* Allowed attempts first. Each of these two returns how many attempts it left out. */
uint64_t egress_list(const struct egress_log *egress, cJSON *list);
uint64_t egress_add_denied(const struct egress_log *egress, cJSON *list);
void egress_add_hints(const struct egress_log *egress, struct strlist *hints);
