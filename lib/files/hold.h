/* hold.h: decides which changes are held back from the host, because it might run them unasked.
 * Runs in: the supervisor and `apply`, which never takes a saved set's word for it. */
#pragma once

#include "files/changes.h"
#include "request/policy.h"

/* `target` is the folder that the changes would go to, or -1. `trusted` are --trust's globs. */
void hold_judge(struct change_set *set, int target, const struct policy *policy,
                const struct strlist *trusted);
/* Before hold_judge: holds for good what would replace one of `guarded` or a link to it, or make a
 * link of one of `named`, if the set went to `folder`. Both are lists of real paths. */
void hold_guard(struct change_set *set, const char *folder, const struct strlist *guarded,
                const struct strlist *named);
/* The word for the result's `held`; NULL for HOLD_NONE. */
const char *hold_name(enum hold hold);
/* Adds one sentence for each folder in which something is held. */
void hold_explain(const struct change_set *set, struct strlist *hints);

/* The part of `path` inside a .git folder, if it is the repository's data; or NULL. */
const char *hold_git_data(const char *path);
