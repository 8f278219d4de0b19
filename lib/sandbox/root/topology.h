/* topology.h: describes CPUs as sysfs does, for lscpu, hwloc and OpenMP: each is a core of its own,
 * in one package. What depends on a run's CPUs is a link to the files of init/mount/procfs_view.h,
 * so that runs can share the rest. Runs in: the supervisor, as the sandbox's user. */
#pragma once

#include <sched.h>

#include "base/error.h"

/* `cpus` is NULL for all of the host's. */
int topology_write(int top, const cpu_set_t *cpus, struct error *err);
