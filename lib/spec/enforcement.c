#include "spec/enforcement.h"

static const struct {
	const char *name;
	/* Why the control can be weak, and the remedy. For the caps, both come from why_no_cgroup. */
	const char *cause, *fix;
} controls[CONTROL_COUNT] = {
	[CONTROL_MEMORY] = { "memory", NULL, NULL },
	[CONTROL_PIDS] = { "pids", NULL, NULL },
	[CONTROL_CPU] = { "cpu", NULL, NULL },
	[CONTROL_CPU_TIME] = { "cpu_time", NULL, NULL },
	[CONTROL_DISK] = { "disk",
	                   "a session's files are on disk, where their size can only be sampled",
	                   "leave --strict out, or run without a session" },
	[CONTROL_SYSCALLS] = { "syscalls",
	                       "another seccomp listener holds this process, as on WSL2, so refused "
	                       "calls are denied but not recorded",
	                       "start agentrun outside the program that holds that listener" },
	[CONTROL_CORE_DUMPS] = { "core_dumps",
	                         "a crash would hand the program's memory to the host's core helper",
	                         "keep the hard limit on core files above 0 (ulimit -Sc 0, not -c 0), "
	                         "and kernel.core_pattern a file or a pipe" },
	[CONTROL_BASE] = { "base", "/usr has mounts beneath it, so it is bound read-only",
	                   "keep sockets out of /usr: through a bind they can be reached" },
	[CONTROL_LANDLOCK] = { "landlock", "the kernel offers no Landlock of version 2 or later",
	                       "use Linux 5.19 or later, with landlock in its lsm= list" },
	[CONTROL_NETWORK] = { "network", NULL, NULL },
	[CONTROL_KERNEL] = { "kernel", NULL, NULL },
};

const char *enforcement_fact_name(enum fact fact) {
	static const char *const names[FACT_COUNT] = {
		"exit", "timeout", "cpu_time", "memory", "pids", "disk", "syscalls", "network", "files",
	};
	return names[fact];
}

const char *enforcement_observer(const struct enforcement *enforced, enum fact fact) {
	const struct readiness *guest = &enforced->sandbox;
	if (!enforced->has_own_kernel)
		return fact == FACT_SYSCALLS && !enforced->records_syscalls ? NULL : "host";
	switch (fact) {
	case FACT_EXIT:
		return "guest";
	case FACT_CPU_TIME:
		return enforced->is_session || enforced->cpu_time == BY_WATCHDOG ? "guest" : "host";
	case FACT_MEMORY:
	case FACT_DISK:
		return enforced->is_machine ? "guest" : "host";
	case FACT_PIDS: /* Under gVisor, what sees the calls also counts the processes. */
		return enforced->is_machine || guest->guest_sees_calls ? "guest" : NULL;
	case FACT_SYSCALLS:
		return guest->guest_sees_calls ? "guest" : NULL;
	case FACT_NETWORK:
		return enforced->has_gateway ? "host" : guest->guest_sees_packets ? "guest" : NULL;
	default:
		return "host";
	}
}

const char *enforcement_control_name(enum control control) {
	return controls[control].name;
}

static enum mechanism cap_mechanism(const struct enforcement *enforced, enum control control) {
	const enum mechanism caps[] = { enforced->memory, enforced->pids, enforced->cpu,
		                            enforced->cpu_time };
	return control <= CONTROL_CPU_TIME ? caps[control] : BY_NOTHING;
}

const char *enforcement_mechanism(const struct enforcement *enforced, enum control control) {
	static const char *const cap_names[] = { NULL, "cgroup2", "cgroup1", "rlimit", "watchdog" };
	static const char *const landlock_names[] = {
		NULL, NULL, "landlock-v2", "landlock-v3", "landlock-v4", "landlock-v5", "landlock-v6",
	};
	const struct readiness *sandbox = &enforced->sandbox;
	const size_t abi = (size_t)sandbox->landlock_abi;
	if (control == CONTROL_PIDS && enforced->has_pid_rlimit)
		return cap_names[BY_RLIMIT];
	if (control == CONTROL_CPU_TIME && enforced->is_session)
		return cap_names[BY_WATCHDOG];
	switch (control) {
	case CONTROL_DISK:
		return enforced->is_session ? cap_names[BY_WATCHDOG] : "tmpfs";
	case CONTROL_SYSCALLS:
		if (sandbox->guest_sees_calls)
			return enforced->is_machine ? "seccomp-notify" : "seccomp-trace";
		return enforced->records_syscalls ? "seccomp-notify" : "seccomp";
	case CONTROL_CORE_DUMPS:
		return sandbox->blocks_core_dumps ? "rlimit" : NULL;
	case CONTROL_BASE:
		return sandbox->base_is_bound ? "bind" : "overlay";
	case CONTROL_LANDLOCK:
		return abi < COUNT_OF(landlock_names) ? landlock_names[abi] : NULL;
	case CONTROL_NETWORK:
		return enforced->has_gateway ? "gateway" : "namespace";
	case CONTROL_KERNEL:
		return enforced->kernel ?: "host";
	default:
		return cap_names[cap_mechanism(enforced, control)];
	}
}

bool enforcement_is_weak(const struct enforcement *enforced, enum control control,
                         struct error *why) {
	const enum mechanism cap = cap_mechanism(enforced, control);
	if (cap == BY_RLIMIT || cap == BY_WATCHDOG) {
		*why = enforced->why_no_cgroup;
		return true;
	}
	const bool is_weak[CONTROL_COUNT] = {
		[CONTROL_DISK] = enforced->is_session,
		[CONTROL_SYSCALLS] = !enforced->records_syscalls && !enforced->has_own_kernel,
		[CONTROL_CORE_DUMPS] = !enforced->sandbox.blocks_core_dumps,
		[CONTROL_BASE] = enforced->sandbox.base_is_bound,
		[CONTROL_LANDLOCK] = enforced->sandbox.landlock_abi == 0,
	};
	if (!is_weak[control])
		return false;
	error_set(why, ERROR_HOST, "%s", controls[control].cause);
	error_hint(why, "%s", controls[control].fix);
	return true;
}

bool enforcement_is_strict(const struct enforcement *enforced, struct error *why_not) {
	for (enum control control = 0; control <= CONTROL_CORE_DUMPS; control++)
		if (enforcement_is_weak(enforced, control, why_not))
			return false;
	return true;
}
