/* cgroup_caps.h: sets the caps of a run's cgroups and reads their counters, on v1 and v2.
 * Runs in: the supervisor. A counter that cannot be read is NOT_MEASURED. */
#pragma once

#include "sandbox/cgroup/cgroup.h"

int cgroup_caps_set(const struct cgroup *cgroup, const struct limits *limits, struct error *err);
/* Removes the CPU quota, because a throttled process is slow to exit even after SIGKILL. */
void cgroup_caps_lift_rate(const struct cgroup *cgroup);

int64_t cgroup_cpu_time(const struct cgroup *cgroup);
int64_t cgroup_memory_peak(const struct cgroup *cgroup);
/* The run's current anonymous and tmpfs memory, which the kernel cannot reclaim; 0 if
 * unreadable. */
int64_t cgroup_v1_memory_held(const struct cgroup *cgroup);
/* Both are true only if the run's own limit was the cause, not the host's or an ancestor's. */
bool cgroup_killed_for_memory(const struct cgroup *cgroup, const struct limits *limits);
bool cgroup_refused_a_fork(const struct cgroup *cgroup, const struct limits *limits);
/* How often each has happened so far, for any reason; or NOT_MEASURED. */
int64_t cgroup_memory_kills(const struct cgroup *cgroup);
int64_t cgroup_refused_forks(const struct cgroup *cgroup);
