#include "init/rlimits.h"

#include <sys/param.h>
#include <sys/resource.h>

#include "base/io/file.h"

enum { RUNTIMES_NAMESPACES = 4 };

/* RLIMIT_AS is never lowered: Node, Java, Go and ASan reserve ranges that they do not use. */
static const struct {
	unsigned resource;
	rlim_t soft, hard;
} rlimits[] = {
	{ RLIMIT_NOFILE, 4096, 16384 },
	{ RLIMIT_STACK, 8 << 20, RLIM_INFINITY },
	{ RLIMIT_AS, RLIM_INFINITY, RLIM_INFINITY },
	{ RLIMIT_DATA, RLIM_INFINITY, RLIM_INFINITY },
	{ RLIMIT_FSIZE, RLIM_INFINITY, RLIM_INFINITY },
	{ RLIMIT_NICE, 0, 0 },
	{ RLIMIT_RTPRIO, 0, 0 },
	/* The kernel counts these two against the caller's allowance as well. */
	{ RLIMIT_SIGPENDING, 1024, 1024 },
	{ RLIMIT_MSGQUEUE, 400 << 10, 400 << 10 },
	/* 1 is too small for a core file, and the one value that stops a piped core_pattern. */
	{ RLIMIT_CORE, 1, 1 },
};

static const struct {
	const char *path;
	int value;
} sysctls[] = {
	/* These two are also taken out of the caller's allowance. */
	{ "/proc/sys/user/max_inotify_instances", 32 },
	{ "/proc/sys/user/max_inotify_watches", 16384 },
	{ "/proc/sys/net/ipv4/ip_unprivileged_port_start", 0 }, /* The program may bind any port. */
};

/* Init cannot raise an inherited hard limit, so a lower one is kept. */
static int set_rlimit(pid_t process, unsigned resource, rlim_t soft, rlim_t hard,
                      struct error *err) {
	struct rlimit limit;
	if (prlimit(process, resource, NULL, &limit) == 0) {
		limit.rlim_max = MIN(hard, limit.rlim_max);
		limit.rlim_cur = MIN(soft, limit.rlim_max);
		if (prlimit(process, resource, &limit, NULL) == 0)
			return 0;
	}
	return error_host(err, "set resource limit %u", resource);
}

int rlimits_fit(pid_t process, uint64_t cpu_time_ms, uint64_t pids, struct error *err) {
	/* A backstop for each process, in case the supervisor is stopped. */
	const rlim_t seconds = cpu_time_ms > 0 ? cpu_time_ms / 1000 + 2 : RLIM_INFINITY;
	if (set_rlimit(process, RLIMIT_CPU, seconds, seconds, err) < 0)
		return -1;
	/* RLIMIT_NPROC counts the processes of the user namespace, which include init; hence the +
	 * 1. */
	return pids > 0 ? set_rlimit(process, RLIMIT_NPROC, pids + 1, pids + 1, err) : 0;
}

/* Whether a crash keeps the program's memory from the host. A core_pattern that starts with '|'
 * pipes the dump to a helper, unless RLIMIT_CORE is 1. One that starts with '@' sends it to a
 * socket, whatever the limit. */
static bool blocks_core_dumps(void) {
	auto_buffer struct buffer pattern = { 0 };
	struct rlimit limit;
	if (file_load(AT_FDCWD, "/proc/sys/kernel/core_pattern", &pattern) < 0)
		return errno == ENOENT;
	if (pattern.data[0] == '|')
		return getrlimit(RLIMIT_CORE, &limit) == 0 && limit.rlim_cur == 1;
	return pattern.data[0] != '@';
}

int rlimits_set_resources(uint64_t cpu_time_ms, uint64_t pids, bool is_guest, struct error *err) {
	for (size_t i = 0; i < COUNT_OF(rlimits); i++)
		if (set_rlimit(0, rlimits[i].resource, rlimits[i].soft, rlimits[i].hard, err) < 0 &&
		    !(is_guest && errno == EPERM))
			return -1;
	return rlimits_fit(0, cpu_time_ms, pids, err);
}

static int set_sysctl(const char *path, int value, struct error *err) {
	return file_control(AT_FDCWD, path, "%d", value) < 0 && errno != ENOENT
	           ? error_host(err, "write %s", path)
	           : 0;
}

static int set_sysctls(const struct sandbox_spec *spec, struct error *err) {
	/* The filter already refuses new user namespaces. This is a second guard. */
	const int namespaces = spec->runtime.nests ? RUNTIMES_NAMESPACES : 0;
	if (set_sysctl("/proc/sys/user/max_user_namespaces", namespaces, err) < 0)
		return -1;
	for (size_t i = 0; i < COUNT_OF(sysctls); i++)
		if (set_sysctl(sysctls[i].path, sysctls[i].value, err) < 0)
			return -1;
	return 0;
}

int rlimits_set(struct init_state *init, struct error *err) {
	/* What is counted by user namespace would add up over all the runs nested in a template's. */
	const bool is_template = init->spec->is_template;
	const uint64_t pids = init->order.limits_processes && !is_template ? init->limits.pids : 0;
	if (rlimits_set_resources(init->limits.cpu_time_ms, pids, false, err) < 0 ||
	    (!is_template && set_sysctls(init->spec, err) < 0))
		return -1;
	if (sched_setaffinity(0, sizeof init->view.cpus, &init->view.cpus) < 0)
		return error_host(err, "choose the sandbox's CPUs");
	init->readiness.blocks_core_dumps = blocks_core_dumps();
	return 0;
}
