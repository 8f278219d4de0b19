/* changes_text.h: the lines about changed files in the account for a model. Runs in: the
 * supervisor. */
#pragma once

#include "files/changes.h"

/* Caches, git's data and what the `workspace`'s git ignores are only counted. `workspace` may be
 * NULL. Returns whether there are changes besides the cached and the ignored. */
bool changes_text(const struct change_set *set, const char *workspace, bool is_discarded,
                  struct strlist *lines);
