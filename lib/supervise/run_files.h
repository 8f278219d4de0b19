/* run_files.h: what the supervisor knows of a run's writable trees, from before they are filled
 * until their changes are delivered. */
#pragma once

#include "files/compare.h"
#include "files/index_changes.h"
#include "supervise/mask_layer.h"

struct run_files {
	struct worktree host; /* the workspace; unopened without one */
	struct baseline workdir;
	struct baseline repository; /* of a linked worktree; its `masks` are NULL for any other run */
	struct index_watch index;
	struct mask_layer masks;
};

#define RUN_FILES_INIT \
	((struct run_files){ WORKTREE_INIT, \
	                     { .host = -1, .merged = -1 }, \
	                     { .host = -1, .merged = -1 }, \
	                     INDEX_WATCH_INIT, \
	                     { .top = -1 } })
