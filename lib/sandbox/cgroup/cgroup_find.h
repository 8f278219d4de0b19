/* cgroup_find.h: finds a parent for a run's cgroups: the caller's own cgroup, the one that --cgroup
 * names, or a new systemd scope.
 * Runs in: the supervisor. */
#pragma once

#include "base/error.h"

/* CG_CPUACCT stands for CPU time accounting, which on v2 needs no controller. */
enum controller { CG_MEMORY, CG_PIDS, CG_CPU, CG_CPUACCT, CG_COUNT };

struct cgroup_parents {
	char *path[CG_COUNT]; /* NULL where there is none to use */
	struct error why_not; /* set if any is NULL */
};

/* Whether the host keeps its memory controller in cgroup v2. */
int cgroup_find_version(bool *is_v2, struct error *err);
/* `wanted` is the value of --cgroup, or NULL. Finding none is an error only if one was named. */
int cgroup_find(bool is_v2, const char *wanted, struct cgroup_parents *parents, struct error *err);
void cgroup_parents_free(struct cgroup_parents *parents);

/* The folder of the cgroup that `membership`, the text of /proc/PID/cgroup, gives for a v1
 * controller, or for v2 if that is NULL. NULL if no mount shows it. The caller frees it. */
char *cgroup_find_folder(const char *mountinfo, const char *membership, const char *controller);
