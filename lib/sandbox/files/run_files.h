/* run_files.h: what the supervisor knows of a run's writable trees, from before they are filled
 * until their changes are listed. */
#pragma once

#include "files/compare.h"
#include "files/index_changes.h"
#include "files/move_tracker.h"
#include "sandbox/files/mask_layer.h"

struct run_files {
	struct worktree host;   /* the workspace; unopened without one */
	struct worktree inside; /* the sandbox's copy of it, or the upper layers of its overlays */
	struct baseline workdir;
	struct baseline repository; /* of a linked worktree; its `masks` are NULL for any other run */
	struct index_watch index;
	struct mask_layer masks;
	struct move_tracker moves;
};

#define RUN_FILES_INIT \
	((struct run_files){ .host = WORKTREE_INIT, \
	                     .inside = WORKTREE_INIT, \
	                     .workdir = { .host = -1, .merged = -1 }, \
	                     .repository = { .host = -1, .merged = -1 }, \
	                     .masks.top = -1 })

/* Call it before anything is copied in. */
int run_files_begin(struct run_files *files, const struct sandbox_spec *spec, struct error *err);
/* Records the state of what was copied in, against which changes are found. */
int run_files_seal(struct run_files *files, struct error *err);
/* Lists the changes, once every process is dead. The set takes ownership of files->inside. */
int run_files_compare(struct run_files *files, bool writes, struct change_set *set,
                      struct error *err);
void run_files_free(struct run_files *files);
