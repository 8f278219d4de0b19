/* lock.h: serialises applies to one folder, with flock(2) on the folder itself. */
#pragma once

#include "base/error.h"
#include "files/git/worktree.h"

/* Returns a descriptor that holds the lock. If the wait times out, the error names the process that
 * holds it. On a file system without flock, it returns a descriptor that holds no lock. */
int lock_folder(const struct worktree *target, struct error *err);
