/* patch.h: a change set as a patch for `git apply`, which is also safe to show on a terminal.
 * Paths and contents are hostile. A file whose differing lines hold a control or invisible
 * character is written as a binary patch. */
#pragma once

#include "files/changes.h"

/* A held change, and git's own data, is only described, in lines that start with "#". So is an
 * ignored file, unless `is_named`; and with that, each held file's diff is shown in such lines. */
int patch_write(const struct change_set *set, const struct worktree *host, bool is_named,
                struct buffer *out, struct error *err);
