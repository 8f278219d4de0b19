/* egress_hint.h: says why a connection was refused or failed, and what would let it through.
 * Runs in: the gateway, for its error pages, and the supervisor, for the result. */
#pragma once

#include "spec/egress_log.h"

/* The caller frees it. NULL if nothing went wrong, or if a cap did, which has its own hint. */
char *egress_hint(const struct attempt *attempt);
