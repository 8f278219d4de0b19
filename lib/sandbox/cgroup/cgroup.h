/* cgroup.h: the life of a run's cgroups: one on v2, one for each hierarchy on v1.
 * Runs in: the supervisor, which stays outside them. It holds a lock on each folder, so one that
 * can be locked has lost its owner, and any later run removes it. */
#pragma once

#include "sandbox/cgroup/cgroup_find.h"
#include "spec/outcome.h"

struct cgroup {
	bool is_v2;
	struct cgroup_parents parents;
	char name[48];
	int dir[CG_COUNT]; /* -1 where there is none; controllers that share a folder share it */
};

#define CGROUP_INIT ((struct cgroup){ .dir = { -1, -1, -1, -1 } })

/* Makes what cgroups the host allows; cgroup->is_v2 must be set. */
int cgroup_create(struct cgroup *cgroup, const char *wanted, const char *id, struct error *err);
/* Says which caps these cgroups enforce, and what stands in for the rest. */
void cgroup_describe(const struct cgroup *cgroup, struct enforcement *enforced);
/* Opens the `tasks` files by which init joins on v1. */
int cgroup_open_tasks(const struct cgroup *cgroup, struct fd_list *tasks, struct error *err);
/* Removes the empty cgroups that killed supervisors left beside this one. */
void cgroup_sweep(const struct cgroup *cgroup);
void cgroup_remove(struct cgroup *cgroup);

/* Between these, a server's runs share one search for the parents, and so one systemd scope. They
 * do not sweep, which would cost each a look at all the others: these two do. */
int cgroup_start_serving(const char *wanted, struct error *err);
void cgroup_stop_serving(void);
