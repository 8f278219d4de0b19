/* idmap.h: decides who the sandbox's user is on the host. Runs in: the supervisor.
 * An ordinary caller can only be itself. Root gives each run an id that nothing else has, since
 * host uid 0 owns /proc/sys and the kernel keeps some allowances per user. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

struct host_identity {
	uid_t uid;
	gid_t gid;
	bool is_callers;
};

int idmap_choose(struct host_identity *identity, struct error *err);
/* Writes the maps of the user namespace that `init` is in. */
int idmap_write(pid_t init, const struct host_identity *identity, struct error *err);

/* The sandbox's tmpfs takes files only from its own user. Until idmap_restore, the supervisor's new
 * files are that user's. */
void idmap_act_as_sandbox(const struct host_identity *identity);
/* The same, but it still reads with the caller's rights. */
int idmap_own_new_files(const struct host_identity *identity, struct error *err);
void idmap_restore(const struct host_identity *identity);

/* Whether the text of a uid_map or gid_map has `id` on its inner side. */
bool idmap_has(const char *map, unsigned long id);
