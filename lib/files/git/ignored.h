/* ignored.h: finds the changes to files that the host's git ignores. Runs in: the supervisor. */
#pragma once

#include "files/changes.h"

/* Returns a flag for each change, which the caller frees. Where git cannot tell, or `workspace` is
 * NULL, nothing counts as ignored. */
bool *ignored_find(const char *workspace, const struct change_set *set);
