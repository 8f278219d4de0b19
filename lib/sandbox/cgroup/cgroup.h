/* cgroup.h: creates and removes a run's cgroups: one on v2, or one per hierarchy on v1.
 * Runs in: the supervisor, which stays outside them. It holds a flock on each cgroup's folder, so
 * an unlocked one has lost its supervisor, and any later run removes it. */
#pragma once

#include "sandbox/cgroup/cgroup_find.h"
#include "spec/outcome.h"

struct cgroup {
	bool is_v2;
	struct cgroup_parents parents;
	char name[48];
	int dir[CG_COUNT]; /* -1 if there is none; co-mounted controllers share one descriptor */
};

#define CGROUP_INIT ((struct cgroup){ .dir = { -1, -1, -1, -1 } })

/* Creates whichever cgroups the host allows. cgroup->is_v2 must be set. */
int cgroup_create(struct cgroup *cgroup, const char *wanted, const char *id, struct error *err);
/* Reports which caps these cgroups enforce, and which fallback enforces each of the others. */
void cgroup_describe(const struct cgroup *cgroup, struct enforcement *enforced);
/* Opens the files to which a process with one thread writes "0" to join. */
int cgroup_open_entries(const struct cgroup *cgroup, struct fd_list *tasks, struct error *err);
/* Removes the empty cgroups that killed supervisors left beside this one. */
void cgroup_sweep(const struct cgroup *cgroup);
void cgroup_remove(struct cgroup *cgroup);

/* Between these two calls, a server's runs reuse one search for parent cgroups, and so one systemd
 * scope. Only these two calls remove orphans; if every run did, each would scan all the others. */
int cgroup_start_serving(const char *wanted, struct error *err);
void cgroup_stop_serving(void);
