/* hold.h: decides which changes are held back from the host, because it might run them unasked,
 * and which others must then stay back too. Runs in: the supervisor and `apply`, which never takes
 * a saved set's word that something is safe. */
#pragma once

#include "base/strlist.h"
#include "files/changes.h"

struct hold_lists {
	struct strlist harmless, names, whole; /* the policy's section "hold" */
	const struct strlist *trusted;         /* the globs of --trust */
};

/* Before hold_judge: holds for good what would replace one of `guarded` or a link to it, or make a
 * link of one of `named`, if the set went to `folder`. Both are lists of real paths. */
void hold_guard(struct change_set *set, const char *folder, const struct strlist *guarded,
                const struct strlist *named);
/* `target` is where the changes would go, and may be unopened. */
void hold_judge(struct change_set *set, const struct worktree *target,
                const struct hold_lists *lists);
/* After hold_judge: fails if applying what is not held would leave a repository half changed, or
 * could lose a moved file. `ran_git` is for git commands that change only the tracked files. */
int hold_check(const struct change_set *set, const struct worktree *target, bool ran_git,
               struct error *err);
/* The same for a session, which keeps its held changes. A held file then blocks the apply only once
 * git has staged or stashed it, or else one such edit would block every later commit. */
int hold_check_kept(const struct change_set *set, const struct worktree *target, struct error *err);

/* The word for the result's `held`; NULL for HOLD_NONE. */
const char *hold_name(enum hold hold);
/* Adds one sentence for each folder in which something is held. */
void hold_explain(const struct change_set *set, struct strlist *hints);
