/* runtime.h: what the rest of agentrun needs to know of a back end, as plain data. backend/ fills
 * it in, so other code tests for a property and never for a back end's name. */
#pragma once

#include <stdbool.h>

/* A runtime's own root, as a folder of the stage, and two mount points in that root. */
#define RUNTIME_ROOT "outer"
#define RUNTIME_GUEST_ROOT "/guest"
#define RUNTIME_WORKDIR "/work"

struct runtime {
	const struct backend *backend;
	char *path;   /* of the program that runs the guest; NULL if commands use the host's kernel */
	char *kernel; /* the file that the guest boots, or NULL */
	const char *mechanism; /* for the result's audit.enforced.kernel */
	const char
		*memory_file; /* the name in /proc of a file that holds the guest's memory, or NULL */
	const char
		*sessions_tmpdir; /* where temporary files work better than in a session's /tmp, or NULL */
	bool nests;           /* it makes namespaces and mounts of its own */
	bool traces;          /* it may hold its own processes with ptrace */
	bool uses_kvm;
	bool has_cgroups;    /* the guest's kernel enforces the caps, so the filter need not help */
	bool has_pid_rlimit; /* the guest enforces the process cap with RLIMIT_NPROC */
};
