/* cgroup_caps.h: sets the caps of a run's cgroups and reads their counters, on v1 and v2.
 * Runs in: the supervisor. A counter that cannot be read is NOT_MEASURED. */
#pragma once

#include "sandbox/cgroup/cgroup.h"

int cgroup_caps_set(const struct cgroup *cgroup, const struct limits *limits, struct error *err);
/* Removes the CPU quota, because a throttled process is slow to exit even after SIGKILL. */
void cgroup_caps_lift_rate(const struct cgroup *cgroup);

int64_t cgroup_cpu_time(const struct cgroup *cgroup);
int64_t cgroup_memory_peak(const struct cgroup *cgroup);
/* Lowers the peak to the present use, and returns a file for cgroup_read_peak. On v2 that needs
 * Linux 6.12, and only this file shows it. */
int cgroup_reset_peak(const struct cgroup *cgroup);
int64_t cgroup_read_peak(int file);
/* The run's current anonymous and tmpfs memory, which the kernel cannot reclaim; 0 if
 * unreadable. */
int64_t cgroup_v1_memory_held(const struct cgroup *cgroup);
/* Both are true only if the run's own limit was the cause, not the host's or an ancestor's. */
bool cgroup_killed_for_memory(const struct cgroup *cgroup, const struct limits *limits);
bool cgroup_refused_a_fork(const struct cgroup *cgroup, const struct limits *limits);
/* How often each has happened so far, for any reason; or NOT_MEASURED. */
int64_t cgroup_memory_kills(const struct cgroup *cgroup);
int64_t cgroup_refused_forks(const struct cgroup *cgroup);
