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
	int host;        /* the host's folder, or -1; borrowed */
	bool is_overlay; /* that folder showed through, and so is not in the manifest */
	int merged;      /* the overlay as the program saw it, or -1 */
	const struct strlist *masks;
	struct timespec began;
	uint64_t disk_cap;
};

/* set->source.top is the program's tree. With `for_writing`, every change gets its hashes; without,
 * only the first `listed` of changes_listed do. Holes and hard links do not multiply the work.
 * If anything could not be read, it fails rather than give a part of the changes. */
int compare_trees(struct baseline *baseline, bool for_writing, size_t listed,
                  struct change_set *set, struct error *err);
