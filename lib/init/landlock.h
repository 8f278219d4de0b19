/* landlock.h: a second wall behind the mounts. Runs in: init, after pivot_root.
 * Should a host descriptor or mount ever get inside, nothing can be opened through it. */
#pragma once

#include "base/error.h"

/* *abi is the version that confines init from now on, or 0 where the kernel has none to use. */
int landlock_confine(int *abi, struct error *err);
