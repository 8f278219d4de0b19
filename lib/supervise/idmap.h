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

/* Writes the maps of the user namespace that `init` is in. */
int idmap_write(pid_t init, struct host_identity *identity, struct error *err);
/* Whether the text of a uid_map or gid_map has `id` on its inner side. */
bool idmap_has(const char *map, unsigned long id);
