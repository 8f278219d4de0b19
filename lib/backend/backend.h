/* backend.h: the back ends of --isolation. Runs in: the supervisor.
 *
 * Every back end gets the same namespaces, cgroup and root. With `namespace`, init then runs the
 * commands itself. With the others, init starts a runtime, which shows that root to a guest, and a
 * second agentrun inside the guest runs the commands: see init/guest/guest.h. */
#pragma once

#include "image/store.h"
#include "spec/sandbox_spec.h"

enum isolation {
	ISOLATION_NAMESPACE,
	ISOLATION_GVISOR,
	ISOLATION_VM,
	ISOLATION_FIRECRACKER,
	ISOLATION_OCI,
	ISOLATION_COUNT,
};
enum { BACKEND_NEEDS_MAX = 5 };
enum accelerator { ACCELERATOR_AUTO, ACCELERATOR_KVM, ACCELERATOR_TCG };

struct backend_options {
	enum isolation isolation;
	const char *runtime; /* a path, or a name on the PATH; NULL for the back end's usual one */
	const char *kernel;  /* NULL to use the host's */
	enum accelerator accelerator;
	const struct network *network;
	const struct image *image; /* NULL unless the base is one */
};

/* Checks one thing that a back end needs, and describes it in `runtime`. */
typedef int backend_need(const struct backend_options *options, struct runtime *runtime,
                         struct error *err);

struct backend {
	const char *name;
	bool boots_kernel; /* it takes --kernel and --accel */
	backend_need *needs[BACKEND_NEEDS_MAX];
	/* Writes the runtime's files into `stage`, and adds its command line to the mount plan. */
	int (*lay_out)(const struct sandbox_spec *spec, const struct limits *limits, int stage,
	               struct buffer *plan, struct error *err);
	/* Raises the program's caps by what the runtime needs for itself. */
	void (*add_overhead)(const struct runtime *runtime, struct limits *limits);
};

const char *backend_name(enum isolation isolation);
bool backend_boots_kernel(enum isolation isolation);
/* Stops at the first need that is not met. backend_free_runtime must follow either way. */
int backend_prepare(const struct backend_options *options, struct runtime *runtime,
                    struct error *err);
void backend_free_runtime(struct runtime *runtime);
/* Checks every need, and returns how many are not met. */
size_t backend_list_missing(const struct backend_options *options,
                            struct error missing[BACKEND_NEEDS_MAX]);
/* The caps on everything that init starts, for a program whose own caps are `limits`. */
struct limits backend_outer_limits(const struct runtime *runtime, struct limits limits);

/* The same until the guest is ready. */
struct limits backend_starting_limits(const struct runtime *runtime, struct limits limits);

/* The rest is for the back ends themselves. */
extern const struct backend backend_gvisor, backend_oci, backend_vm, backend_firecracker;

int backend_refuse(const struct runtime *runtime, const char *option, const char *fix,
                   struct error *err);
/* Sets runtime->path to the real path of --runtime, or else of the first of `commands` that is on
 * the caller's PATH. `fix` says how to get one. */
int backend_find_runtime(const struct backend_options *options, struct runtime *runtime,
                         const char *commands, const char *fix, struct error *err);
