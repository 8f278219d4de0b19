/* copy_in.h: puts copies, inputs and masks into the scratch space, before it is capped.
 * Runs in: the supervisor, which reads with the caller's rights and is outside the run's cgroup. */
#pragma once

#include "sandbox/files/run_files.h"
#include "spec/outcome.h"
#include "spec/sandbox_spec.h"

/* report->methods says how each grant comes in. Adds to the manifest, which is sealed later. */
int copy_in_grants(int scratch, const struct sandbox_spec *spec,
                   const struct host_identity *identity, struct run_files *files,
                   struct sandbox_report *report, struct error *err);
/* Writes one file at the absolute `path` beneath `root`, and makes the folder that holds it. */
int copy_in_file(int root, const char *path, const struct given_file *file,
                 const struct host_identity *identity, struct error *err);
/* Hashes the copied files that are not part of the workspace, for the audit log. Call it after the
 * manifest is sealed. */
int copy_in_hash_inputs(const struct run_files *files, struct inputs *inputs, struct error *err);
