/* restat.h: translates the stat data in a git index into the sandbox and back.
 * Runs in: the supervisor. An entry caches its file's inode, ctime and owner, and all three differ
 * in a copy. Without this, git would read every file again, and commands such as `git merge
 * --abort` would refuse to run. */
#pragma once

#include "files/git/index.h"

/* For each entry that is up to date in `host`, caches the stat data of the file in `copy`, with
 * `id` as its uid and gid. */
void restat_for_sandbox(struct git_index *index, int host, int copy, unsigned id);
/* For each entry that is up to date in `tree`, clears the ctime, device, inode and owner, for
 * restat_on_host to fill in. */
void restat_blank(struct git_index *index, int tree);
/* Fills in the entries that restat_blank cleared in the index `name`, from each file in `host` that
 * has the same contents. An unreadable index is left alone. Returns -1 with errno set. */
int restat_on_host(int folder, const char *name, int host);
