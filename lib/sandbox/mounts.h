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
#include "sandbox/skeleton.h"

/* What the first step leaves for the second. Init never frees it. */
struct mounts_draft {
	struct host_parts parts;
	struct strlist covered; /* the files of /proc that have stand-ins */
};

/* Ends in the stage, where the supervisor can then furnish scratch/. */
int mounts_stage(struct sandbox *box, struct mounts_draft *draft, struct error *err);
/* Opens box->scratch, box->workdir and box->proc for the supervisor. */
int mounts_assemble(struct sandbox *box, const struct mounts_draft *draft, struct error *err);
/* Leaves the host's tree behind. */
int mounts_pivot(const char *workdir, struct error *err);
