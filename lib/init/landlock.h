/* landlock.h: restricts file access to the sandbox's root, as a second layer of defence.
 * Runs in: init, after pivot_root. If a host descriptor or mount ever leaks into the sandbox, the
 * program still cannot open files through it. */
#pragma once

#include "base/error.h"

/* Sets *abi to the Landlock ABI version now in force, or to 0 if the kernel has no usable one. */
int landlock_confine(int *abi, struct error *err);
