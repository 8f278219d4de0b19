/* emulate.h: emulates memfd_create(2) and sched_setaffinity(2), which the filter must intercept
 * when there is no cgroup, so that ordinary programs still work.
 * Runs in: the supervisor. It acts on its own copy of every argument, and never lets the kernel
 * continue the program's call. */
#pragma once

#include <linux/seccomp.h>
#include <sched.h>

#include "spec/idmap.h"

enum { EMULATE_DECLINED = -1, EMULATE_ANSWERED = -2 };

struct emulator {
	unsigned helps; /* of enum filter_help */
	int scratch;
	struct host_identity identity;
	cpu_set_t cpus;
};

/* Returns the errno to answer with, which may be 0, or one of the values above. */
int emulate_call(const struct emulator *emulator, int listener, const struct seccomp_notif *call);
