/* restat.h: carries an index's knowledge of which files are unchanged into a sandbox and back.
 * Runs in: the supervisor.
 *
 * An entry caches its file's inode, ctime and owner, and all three differ in a copy. git would then
 * read every file again, and commands such as `git merge --abort` would refuse to run. */
#pragma once

#include "files/git/index.h"

/* Entries that are up to date in `host` become so in `copy`, as seen by the user and group `id`. */
void restat_for_sandbox(struct git_index *index, int host, int copy, unsigned id);
/* Entries that are up to date in `tree` get a blank identity, for restat_on_host. */
void restat_blank(struct git_index *index, int tree);
/* Fills in each blank identity of the index `name`, from the file in `host` if that is the same.
 * If it cannot read the index it leaves it alone. Returns -1 with errno set. */
int restat_on_host(int folder, const char *name, int host);
