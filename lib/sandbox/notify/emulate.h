/* emulate.h: does in the program's place what the filter must refuse where there is no cgroup, so
 * that ordinary programs need not notice. Runs in: the supervisor.
 * It acts on its own copy of every argument, and never lets the program's call go on. */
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
