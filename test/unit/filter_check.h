/* filter_check.h: runs the built-in BPF in an interpreter, and compares its answers with what the
 * policies mean. It needs neither the kernel nor Criterion, so a cross-build can run it too. */
#pragma once

/* Prints each wrong answer, and returns how many there were. */
int filter_check(void);
