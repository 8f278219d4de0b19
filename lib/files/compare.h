/* compare.h: finds the change set.
 * Runs in: the supervisor, once every process of the run is dead, so the tree is hostile but no
 * longer changing. With an overlay only the upper layer is walked, so the work grows with the
 * changes and not with the workspace. */
#pragma once

#include <time.h>

#include "base/strlist.h"
#include "files/changes.h"
#include "files/manifest.h"

struct baseline {
	struct manifest manifest;
	int host; /* the host's folder, or -1; borrowed */
	/* `host` was the overlay's lower layer, so its files are not in the manifest */
	bool is_overlay;
	int merged; /* the overlay as the program saw it, or -1 */
	const struct strlist *masks;
	struct timespec began;
	uint64_t disk_cap;
};

/* set->source.top is the program's tree. With `for_writing`, every change is hashed; otherwise only
 * the first `listed` of changes_listed are. Sparse files and hard links cannot inflate the work. If
 * anything cannot be read, it fails instead of returning an incomplete set. */
int compare_trees(struct baseline *baseline, bool for_writing, size_t listed,
                  struct change_set *set, struct error *err);
