/* rlimits.h: the caps that are set from inside: rlimits, affinity and the namespaces' sysctls.
 * Runs in: init, privileged, after pivot_root. */
#pragma once

#include "init/init_state.h"

int rlimits_set(struct init_state *init, struct error *err);
/* Sets RLIMIT_CPU and RLIMIT_NPROC on `process`, or on init if that is 0. A cap of 0 is none. */
int rlimits_fit(pid_t process, uint64_t cpu_time_ms, uint64_t pids, struct error *err);
/* Sets all rlimits and no sysctl. A guest ignores EPERM, which gVisor gives for those it lacks. */
int rlimits_set_resources(uint64_t cpu_time_ms, uint64_t pids, bool is_guest, struct error *err);
