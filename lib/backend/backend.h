/* backend.h: the back ends of --isolation. Runs in: the supervisor.
 *
 * Every back end gets the same namespaces, cgroup and root. With `namespace`, init then runs the
 * commands itself. With the others, init starts a runtime, which shows that root to a guest, and a
 * second agentrun inside the guest runs the commands: see init/guest/guest.h. */
#pragma once

#include "spec/sandbox_spec.h"

enum isolation { ISOLATION_NAMESPACE, ISOLATION_GVISOR, ISOLATION_VM, ISOLATION_COUNT };
enum accelerator { ACCELERATOR_AUTO, ACCELERATOR_KVM, ACCELERATOR_TCG };

struct backend_options {
	enum isolation isolation;
	const char *kernel; /* NULL to use the host's */
	enum accelerator accelerator;
	const struct network *network;
	bool has_terminal;
};

struct backend {
	const char *name;
	bool boots_kernel; /* it takes --kernel and --accel */
	/* Finds and describes the runtime, and refuses the options that it cannot honour. */
	int (*prepare)(const struct backend_options *options, struct runtime *runtime,
	               struct error *err);
	/* Writes the runtime's files into `stage`, and adds its command line to the mount plan. */
	int (*lay_out)(const struct sandbox_spec *spec, const struct limits *limits, int stage,
	               struct buffer *plan, struct error *err);
	/* Raises the program's caps by what the runtime needs for itself. */
	void (*add_overhead)(struct limits *limits);
};

const char *backend_name(enum isolation isolation);
bool backend_boots_kernel(enum isolation isolation);
/* The caller frees the runtime's path and kernel, even after a failure. */
int backend_prepare(const struct backend_options *options, struct runtime *runtime,
                    struct error *err);
/* The caps on everything that init starts, for a program whose own caps are `limits`. */
struct limits backend_outer_limits(const struct runtime *runtime, struct limits limits);
/* A guest cannot give a command a terminal. Returns -1. */
int backend_refuse_terminal(const struct runtime *runtime, struct error *err);

/* The rest is for the back ends themselves. */
extern const struct backend backend_gvisor, backend_vm;

int backend_refuse(const struct runtime *runtime, const char *option, const char *fix,
                   struct error *err);
/* Sets runtime->path to the real path of `command` on the caller's PATH. */
int backend_find_runtime(struct runtime *runtime, const char *command, const char *package,
                         struct error *err);
