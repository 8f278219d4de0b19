/* filter_check.h: runs the built-in BPF in an interpreter, and compares its answers with what the
 * policies mean. It needs neither the kernel nor Criterion, so a cross-build can run it too. */
#pragma once

#include <linux/seccomp.h>
#include <stdint.h>

#include "seccomp/filter.h"

/* Only the instructions that libseccomp emits; any other gives an answer that no check expects. */
uint32_t filter_interpret(const struct filter *filter, const struct seccomp_data *call);
/* Prints each wrong answer, and returns how many there were. */
int filter_check(void);
