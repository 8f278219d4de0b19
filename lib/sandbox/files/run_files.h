/* run_files.h: what the supervisor knows of a run's writable trees, from before they are filled
 * until their changes are delivered. */
#pragma once

#include "files/compare.h"
#include "files/index_changes.h"
#include "files/move_tracker.h"
#include "sandbox/files/mask_layer.h"

struct run_files {
	struct worktree host; /* the workspace; unopened without one */
	struct baseline workdir;
	struct baseline repository; /* of a linked worktree; its `masks` are NULL for any other run */
	struct index_watch index;
	struct mask_layer masks;
	struct move_tracker moves;
};

#define RUN_FILES_INIT \
	((struct run_files){ .host = WORKTREE_INIT, \
	                     .workdir = { .host = -1, .merged = -1 }, \
	                     .repository = { .host = -1, .merged = -1 }, \
	                     .masks.top = -1 })
