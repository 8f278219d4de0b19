/* backend.h: the kinds of isolation. Every kind gets the same namespaces, cgroup and root. A
 * stronger one then has init start a runtime, and not the program. The runtime shows that root to a
 * guest, in which agentrun is init once more: see guest/guest.h. Runs in: the supervisor. */
#pragma once

#include "config/request.h"

/* In the runtime's own root, which is RUNTIME_ROOT in the stage. */
#define RUNTIME_ROOT "outer"
#define RUNTIME_GUEST_ROOT "/guest"
#define RUNTIME_WORKDIR "/work"

struct isolation_kind {
	const char *name;
	/* Finds the runtime, and refuses the options that it cannot honour. */
	int (*prepare)(struct request *request, struct error *err);
	/* Writes its files into `stage`, and adds its mounts and command to `parts`. `limits` are the
	 * program's. */
	int (*lay_out)(const struct request *request, const struct limits *limits, int stage,
	               struct buffer *parts, struct error *err);
	/* Raises the program's caps by what the runtime needs for itself. */
	void (*allow_for)(struct limits *limits);
	const char *memory_file; /* if it keeps the guest's memory in a file, its name in /proc */
	bool nests;              /* it makes namespaces and mounts of its own */
};

extern const struct isolation_kind isolation_gvisor, isolation_vm;

/* For the default kind, only `name` is set. */
const struct isolation_kind *isolation_of(const struct request *request);
int isolation_prepare(struct request *request, struct error *err);
/* The caps on all that init starts. */
struct limits isolation_outer_limits(const struct request *request, struct limits limits);

/* For the kinds themselves. */
int isolation_refuse(const struct request *request, const char *option, const char *fix,
                     struct error *err);
/* Sets request->runtime to the real path of a command of the caller's. */
int isolation_find_runtime(struct request *request, const char *command, const char *package,
                           struct error *err);
