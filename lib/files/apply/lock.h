/* lock.h: applies to one folder take turns, by flock(2) on the folder itself. */
#pragma once

#include "base/error.h"
#include "files/git/worktree.h"

/* Returns a descriptor that holds the lock. It waits for a bounded time, and then names the holder.
 * On a file system without locks it returns one all the same. */
int lock_folder(const struct worktree *target, struct error *err);
