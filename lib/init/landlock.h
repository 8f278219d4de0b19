/* landlock.h: restricts file access to the sandbox's root, as a second layer of defence.
 * Runs in: init, after pivot_root. If a host descriptor or mount ever leaks into the sandbox, the
 * program still cannot open files through it. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

enum { LANDLOCK_NEWEST_ABI = 6 };

/* Sets *abi to the version to use, or to 0 if the kernel has no usable one. */
int landlock_find_abi(int *abi, struct error *err);
/* Returns a ruleset's descriptor. Scopes keep signals and abstract sockets within the domain. */
int landlock_make_ruleset(int abi, bool has_scopes, struct error *err);
int landlock_restrict(int ruleset, struct error *err);
/* All three, for a process that keeps to its own root. */
int landlock_confine(int *abi, struct error *err);
