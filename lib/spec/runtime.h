/* runtime.h: what the rest of agentrun needs to know of a back end, as plain data. backend/ fills
 * it in, so other code tests for a property and never for a back end's name. */
#pragma once

#include <stdbool.h>

/* A runtime's own root, as a folder of the stage, and the mount points in that root. */
#define RUNTIME_ROOT "outer"
#define RUNTIME_GUEST_ROOT "/guest"
#define RUNTIME_WORKDIR "/work"
/* A jailed monitor sees only this folder of that root. The rest are paths in the jail. */
#define RUNTIME_JAIL "/jail"
#define RUNTIME_DISK "/disk"
#define RUNTIME_VSOCK "/tmp/vsock"
#define RUNTIME_TAP "eth0"

struct runtime {
	const struct backend *backend;
	char *path;   /* of the program that runs the guest; NULL if init runs the commands itself */
	char *kernel; /* the file that the guest boots, or NULL */
	char *disk;   /* a block image of the base's system folders, or NULL */
	const char *mechanism; /* for the result's audit.enforced.kernel */
	const char
		*memory_file; /* the name in /proc of a file that holds the guest's memory, or NULL */
	const char
		*sessions_tmpdir; /* where temporary files work better than in a session's /tmp, or NULL */
	bool has_own_kernel;  /* so the host cannot see the guest's calls, processes or sockets */
	bool nests;           /* it makes namespaces and mounts of its own */
	bool traces;          /* it may hold its own processes with ptrace */
	bool is_jailed;       /* see init/jail.h */
	bool uses_kvm;
	bool uses_tap;    /* its guest reaches the gateway through a tap device, not through sockets */
	bool has_cgroups; /* the guest's kernel enforces the caps, so the filter need not help */
	bool has_pid_rlimit; /* the guest enforces the process cap with RLIMIT_NPROC */
};
