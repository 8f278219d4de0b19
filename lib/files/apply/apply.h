/* apply.h: writes the changes that are not held into a folder of the host, all of them or none.
 * Runs in: the supervisor, `apply` and `undo`, with the caller's rights, on hostile paths.
 *
 * It checks for conflicts, writes every new file and a journal to a staging folder, and syncs them.
 * From then on it only renames: new files into place, and old ones into the staging folder. A
 * failure renames them back. After a kill, the next apply finishes the journal. In the end the
 * staging folder, with the old files in it, becomes the undo record. */
#pragma once

#include "files/changes.h"

enum apply_mode {
	APPLY_CHANGES, /* every change, provided that its path is still as the run found it */
	APPLY_COPIES,  /* only added and modified files, over whatever is there */
};

struct undo_limits {
	uint64_t keep_ms; /* 0 to keep no record */
	uint64_t max_bytes;
};

/* The limits that a policy gives, or the defaults where it gives 0. */
static inline struct undo_limits apply_undo_limits(bool is_off, uint64_t keep_ms,
                                                   uint64_t max_bytes) {
	return (struct undo_limits){ is_off ? 0 : keep_ms ?: UINT64_C(7) * 24 * 3600 * 1000,
		                         max_bytes ?: UINT64_C(2) << 30 };
}

struct apply {
	const struct change_set *set;
	const struct worktree *target;
	enum apply_mode mode;
	struct undo_limits undo;
	const char *run_id, *command; /* shown by `agentrun undo --list`; may be NULL */
	const char *undoes;           /* the undo record that this apply takes back, or NULL */

	struct strlist *hints; /* receives notes for the user */
	bool has_record;
};

/* The fields of lstat(2) that show whether a path has changed. For a folder, only the mode is
 * set. */
struct stamp {
	mode_t mode;
	int64_t size;
	struct timespec modified_at;
};

/* What apply_check found at a change's path. */
struct finding {
	bool is_needed; /* the change is not held, and not yet in place */
	struct stamp stamp;
};

/* Fills in a finding for each change, or fails with the first conflict. It writes nothing. */
int apply_check(const struct apply *apply, struct finding *findings, struct error *err);
/* Waits for the folder's lock, and recovers any apply that was interrupted there. Returns a
 * descriptor that holds the lock until it is closed. */
int apply_lock(const struct worktree *target, struct strlist *hints, struct error *err);
/* Checks for conflicts and writes the changes. The caller holds the lock from apply_lock. */
int apply_write(struct apply *apply, struct error *err);
/* Calls apply_lock, then apply_write. */
int apply_changes(struct apply *apply, struct error *err);
/* Whether an apply is under way in the folder `top`, or was killed there. */
bool apply_is_unfinished(int top);
