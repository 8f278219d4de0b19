/* enforcement.h: what enforced each control of a run, and why any fallback was used.
 * audit.enforced, --strict and `doctor` all read it here, so they cannot disagree. */
#pragma once

#include "spec/protocol.h"

enum control {
	CONTROL_MEMORY,
	CONTROL_PIDS,
	CONTROL_CPU,
	CONTROL_CPU_TIME, /* the last that a cgroup enforces */
	CONTROL_DISK,
	CONTROL_SYSCALLS,
	CONTROL_CORE_DUMPS, /* the last that --strict insists on */
	CONTROL_BASE,
	CONTROL_LANDLOCK,
	CONTROL_NETWORK,
	CONTROL_KERNEL,
	CONTROL_COUNT,
};

enum mechanism { BY_NOTHING, BY_CGROUP2, BY_CGROUP1, BY_RLIMIT, BY_WATCHDOG };

struct enforcement {
	bool built; /* false unless the program was started */
	enum mechanism memory, pids, cpu, cpu_time;
	struct error why_no_cgroup; /* set if any of those is a fallback */
	bool records_syscalls;
	bool has_gateway;
	bool is_session;    /* its files are on disk, and each command has a CPU time of its own */
	const char *kernel; /* what the program's system calls reach */
	bool lacks_packaged_files;
	bool has_own_kernel;
	bool is_machine;     /* that kernel also enforces the caps on memory and on temporary files */
	bool has_pid_rlimit; /* the guest counts processes exactly, with the host's cap as a backstop */
	struct readiness sandbox;
};

/* What a result says. The host's word holds whatever the program does, but a guest's only while
 * the program has not taken the guest over. */
enum fact {
	FACT_EXIT,
	FACT_TIMEOUT,
	FACT_CPU_TIME,
	FACT_MEMORY,
	FACT_PIDS,
	FACT_DISK,
	FACT_SYSCALLS,
	FACT_NETWORK,
	FACT_FILES,
	FACT_COUNT,
};

const char *enforcement_fact_name(enum fact fact);
/* "host", "guest", or NULL if nothing observes the fact. */
const char *enforcement_observer(const struct enforcement *enforced, enum fact fact);

const char *enforcement_control_name(enum control control);
/* NULL if nothing enforces the control. */
const char *enforcement_mechanism(const struct enforcement *enforced, enum control control);
/* Returns true if the control uses a fallback or is missing, and sets `why` to the cause and the
 * fix. */
bool enforcement_is_weak(const struct enforcement *enforced, enum control control,
                         struct error *why);
bool enforcement_is_strict(const struct enforcement *enforced, struct error *why_not);
