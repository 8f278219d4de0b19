/* undo.h: reverts an apply, by applying its undo record in reverse.
 * Runs in: `agentrun undo`. A record holds the user's own files, so no change from it is held
 * back. */
#pragma once

#include "files/apply/journal.h"

struct undo_history {
	struct journal *heads; /* the newest first, without their steps */
	size_t count;
};

int undo_list(const struct worktree *target, struct undo_history *history, struct error *err);
/* Reverts the latest apply. *undone gets its journal, and *set the changes that the undo made. */
int undo_latest(const struct worktree *target, struct journal *undone, struct change_set *set,
                struct strlist *hints, struct error *err);
void undo_history_free(struct undo_history *history);
