/* undo.h: takes an apply back, by applying its record in reverse. Runs in: `undo`.
 * A record holds the user's own files, so nothing in it is held. */
#pragma once

#include "files/apply/journal.h"

struct undo_history {
	struct journal *heads; /* the newest first, without their steps */
	size_t count;
};

int undo_list(const struct worktree *target, struct undo_history *history, struct error *err);
/* Takes back the latest apply. *undone is its journal, and *set what this changed. */
int undo_latest(const struct worktree *target, struct journal *undone, struct change_set *set,
                struct strlist *hints, struct error *err);
void undo_history_free(struct undo_history *history);
