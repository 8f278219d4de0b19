/* copy_in.h: puts copies, inputs and masks into the scratch space, before it is capped.
 * Runs in: the supervisor, which reads with the caller's rights and is outside the run's cgroup. */
#pragma once

#include "config/request.h"
#include "report/result.h"
#include "sandbox/files/run_files.h"

/* result->methods says how each grant comes in. Adds to the manifest, which is sealed later. */
int copy_in_grants(int scratch, const struct request *request, const struct host_identity *identity,
                   struct run_files *files, struct result *result, struct error *err);
/* For a warm sandbox, whose init has already placed none. `root` is its root. */
int copy_in_code(int root, const struct request *request, const struct host_identity *identity,
                 struct error *err);
/* Once the manifest is sealed: hashes the copies that are not the workspace's, for the log. */
int copy_in_hash_inputs(const struct manifest *manifest, struct result *result, struct error *err);
