/* protected_paths.h: keeps a run away from the policy, the log and the key that govern it, and from
 * the files that report on it. Runs in: the supervisor. */
#pragma once

#include "config/request.h"

/* Once the workspace is known: fills request->guarded, and masks the log and the key there. */
int protected_paths_prepare(struct request *request, struct error *err);
/* A part of that, for `apply`: guards the files that agentrun's own output goes to. */
void protected_paths_outputs(struct request *request);
/* Fails if `output`, the value of the option `name` or NULL, is a file that the request also names
 * in another way. The request may be one that was refused. */
int protected_paths_check_output(const struct request *request, const char *name,
                                 const char *output, struct error *err);
/* Once all grants are known: fails if another would show the key, since only a workspace has masks.
 */
int protected_paths_check_key(const struct request *request, struct error *err);
