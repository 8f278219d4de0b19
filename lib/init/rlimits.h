/* rlimits.h: the caps that are set from inside: rlimits, affinity and the namespaces' sysctls.
 * Runs in: init, privileged, after pivot_root. */
#pragma once

#include "init/init_state.h"

int rlimits_set(struct sandbox *box, struct error *err);
/* Those that follow from a request's caps, on `process`, or with 0 on init. */
int rlimits_fit(const struct sandbox *box, pid_t process, uint64_t cpu_time_ms, uint64_t pids,
                struct error *err);
/* Only the resource limits, as a guest needs. gVisor refuses those that it does not have. */
int rlimits_set_resources(const struct sandbox *box, bool is_guest, struct error *err);
