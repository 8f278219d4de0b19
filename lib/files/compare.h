/* compare.h: finds the change set. Runs in: the supervisor, once every process of the run is dead.
 * The tree is hostile, and holds still. Under an overlay it is only the upper layer, so the work
 * grows with the changes and not with the workspace. */
#pragma once

#include <time.h>

#include "base/strlist.h"
#include "files/changes.h"
#include "files/manifest.h"

struct baseline {
	struct manifest manifest;
	int workspace;   /* the host's folder, or -1 */
	bool is_overlay; /* the workspace showed through, and so is not in the manifest */
	const struct strlist *masks;
	struct timespec began;
	uint64_t disk_cap;
};

/* set->source is the working directory. With `for_writing`, every change gets its hashes; without,
 * only the first `listed` of changes_listed do. Holes and hard links do not multiply the work. */
int compare_trees(struct baseline *baseline, bool for_writing, size_t listed,
                  struct change_set *set, struct error *err);
