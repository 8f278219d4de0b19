/* stash.h: finds whether a change to the stash list may have removed or restored untracked files.
 * Runs in: the supervisor. */
#pragma once

#include "base/buffer.h"
#include "files/git/worktree.h"

#define STASH_LIST "logs/refs/stash"

struct stash_change {
	bool adds;            /* a stash was made, which may have taken untracked files away */
	bool drops_untracked; /* a stash that may have had untracked files is gone */
};

/* `git` is the path of a .git folder in `host`, and `after` the new contents of its STASH_LIST. */
struct stash_change stash_compare(const struct worktree *host, const char *git,
                                  const struct buffer *after);
