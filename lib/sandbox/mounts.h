/* mounts.h: assembles the sandbox's file system and moves into it. Runs in: init, privileged.
 *
 * The work is done on a staging tmpfs, by relative paths, which is all that mountinfo then shows:
 *
 *     base/     the skeleton; read-only, like the whole stage, before anything is mounted from it
 *     scratch/  the run's one capped tmpfs, where every write lands
 *     root/     an overlay of base/ with its upper layer in scratch/, and the rest mounted in it
 */
#pragma once

#include "sandbox/sandbox.h"

/* Opens box->workdir and box->proc for the supervisor. */
int mounts_build(struct sandbox *box, struct error *err);
/* Leaves the host's tree behind, and ends in the working directory. */
int mounts_pivot(struct error *err);
