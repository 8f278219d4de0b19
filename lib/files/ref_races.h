/* ref_races.h: finds git activity on the host that conflicts with a change set without touching any
 * of its paths. That can happen because refs share objects, and a ref can be loose or packed.
 * Runs in: the supervisor. */
#pragma once

#include "files/changes.h"

/* Whether a ref outside the set has been written since `since`, in nanoseconds since 1970. `git` is
 * the path of a .git folder, with a trailing slash. With `counts_indexes`, an index counts as a
 * ref. */
bool ref_races_find(const struct worktree *host, const struct change_set *set, const char *git,
                    int64_t since, bool counts_indexes);
/* Marks as raced each removal of an object that a newer ref may need, and each change to a ref if
 * the host has packed its refs since `began`. */
void ref_races_mark(const struct worktree *host, struct change_set *set, struct timespec began);
