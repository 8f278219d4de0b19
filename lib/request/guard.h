/* guard.h: keeps a run away from the policy, the log and the key that govern it.
 * Runs in: the supervisor. */
#pragma once

#include "request/request.h"

/* Once the workspace is known: fills request->guarded, and masks the log and the key there. */
int guard_prepare(struct request *request, struct error *err);
/* Once all grants are known: fails if another would show the key, since only a workspace has masks.
 */
int guard_check_key(const struct request *request, struct error *err);
