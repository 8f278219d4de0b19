/* init_state.h: what init is told, and what it learns while it builds the sandbox.
 * Runs in: init, which is PID 1 of the new namespaces and a fork of the supervisor. It has every
 * capability of its user namespace until privileges_drop, and starts no program before that. */
#pragma once

#include "init/mount/procfs_view.h"
#include "spec/protocol.h"
#include "spec/sandbox_spec.h"

struct init_state {
	const struct sandbox_spec *spec;
	struct limits limits; /* the spec's, fitted to the host and raised for a runtime */
	struct procfs_view view;
	bool drops_groups;         /* supplementary groups can be dropped only if the caller is root */
	const char *cache_path;    /* the store of cached layers, or NULL */
	const char *packaged_path; /* the layer of packaged configuration, or NULL */
	int channel;
	int devices; /* a mount with nodes "kvm" and "tun" that the sandbox's user can open, or -1 */
	int disk;    /* a mount of spec->runtime.disk, or -1 */
	int store;   /* a mount of spec->store that the supervisor opened, or -1 */
	int gateway; /* the channel to the gateway process, or -1 */
	/* Indexed by grant. Init may change a method to SHARE_COPY, and opens the trees that are still
	 * -1. */
	enum share_method methods[GRANTS_MAX];
	int trees[GRANTS_MAX];

	/* Init fills in the rest. */
	enum stage stage;
	struct build_order order;
	struct buffer plan; /* see spec/mount_plan.h */
	struct readiness readiness;
	int cache; /* cache_path, if the sandbox's user can open it */
	int packaged;
	int scratch; /* a folder of the capped tmpfs that the program can reach */
	int workdir; /* the working directory; under an overlay, its upper layer */
	int proc;
	int mounts; /* the mount namespace */
	int listener;
	struct fd_list handles; /* of enum handle_fd */
};

/* Builds the sandbox, and runs commands in it until it is told to exit. */
_Noreturn void init_main(struct init_state *init);
