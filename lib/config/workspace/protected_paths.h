/* protected_paths.h: stops a run from changing its own policy, audit log, signing key and result
 * files, or reading the log and the key.
 * Runs in: the supervisor. */
#pragma once

#include "config/request.h"

/* Once the workspace is known: fills request->guarded, and masks the log and the key there. */
int protected_paths_prepare(struct request *request, struct error *err);
/* The part of protected_paths_prepare that `agentrun apply` needs: protects the files that
 * agentrun's own output goes to. */
void protected_paths_outputs(struct request *request);
/* Fails if `output`, the value of the option `name`, would overwrite another file that the request
 * uses. `output` may be NULL, and the request may be one that was refused. */
int protected_paths_check_output(const struct request *request, const char *name,
                                 const char *output, struct error *err);
/* Fails if the audit key is visible other than through the workspace, the only place where it is
 * masked. Call once all grants are known. */
int protected_paths_check_key(const struct request *request, struct error *err);
