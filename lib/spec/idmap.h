/* idmap.h: decides who the sandbox's user is on the host. Runs in: the supervisor.
 * An unprivileged caller can map only its own id. For root, each run gets an otherwise unused id,
 * because host uid 0 owns /proc/sys and the kernel counts some limits per user. */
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
/* The same for files that outlast this process, whose pid another run may then get. */
int idmap_choose_lasting(struct host_identity *identity, struct error *err);
/* Writes the maps of the user namespace that `init` is in. */
int idmap_write(pid_t init, const struct host_identity *identity, struct error *err);
/* The same for a template, whose namespace must also hold the user of every run nested in it. */
int idmap_write_template(pid_t init, const struct host_identity *identity, struct error *err);
/* The same from within the namespace of the template whose user is `outer`. */
int idmap_write_nested(pid_t init, const struct host_identity *identity,
                       const struct host_identity *outer, struct error *err);

/* Until idmap_restore, the supervisor creates files as the sandbox's user. The sandbox's tmpfs
 * refuses files whose owner has no mapping in its user namespace. */
void idmap_act_as_sandbox(const struct host_identity *identity);
/* Like idmap_act_as_sandbox, but the supervisor keeps the caller's rights to read files. */
int idmap_own_new_files(const struct host_identity *identity, struct error *err);
void idmap_restore(const struct host_identity *identity);

/* Whether the text of a uid_map or gid_map has `id` on its inner side. */
bool idmap_has(const char *map, unsigned long id);
