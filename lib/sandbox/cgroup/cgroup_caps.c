#include "sandbox/cgroup/cgroup_caps.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/io/file.h"
#include "base/text/text.h"

enum { PERIOD_US = 100000, INIT_TASKS = 1 };
/* A larger charge fails without invoking the OOM killer. */
enum { LARGEST_KILLING_CHARGE = 512 << 10 };

struct setting {
	enum controller controller;
	const char *file;
	uint64_t value;
	int ignored_errno; /* an errno to ignore, because the cap holds anyway */
};

static int write_settings(const struct cgroup *cgroup, const struct setting *settings, size_t count,
                          struct error *err) {
	for (const struct setting *row = settings; row < settings + count; row++) {
		const int dir = cgroup->dir[row->controller];
		if (dir >= 0 && file_control(dir, row->file, "%" PRIu64, row->value) < 0 &&
		    errno != row->ignored_errno)
			return error_host(err, "set %s of the run's cgroup", row->file);
	}
	return 0;
}

int cgroup_caps_set(const struct cgroup *cgroup, const struct limits *limits, struct error *err) {
	const uint64_t quota = limits->millicpus * PERIOD_US / 1000; /* per default period of 100 ms */
	const struct setting v2[] = {
		{ CG_MEMORY, "memory.max", limits->memory, 0 },
		{ CG_MEMORY, "memory.swap.max", 0, ENOENT }, /* Absent without swap accounting. */
		{ CG_PIDS, "pids.max", limits->pids + INIT_TASKS, 0 },
		{ CG_CPU, "cpu.max", quota, 0 },
	};
	const struct setting v1[] = {
		{ CG_MEMORY, "memory.limit_in_bytes", limits->memory, 0 },
		{ CG_MEMORY, "memory.memsw.limit_in_bytes", limits->memory, ENOENT },
		{ CG_MEMORY, "memory.swappiness", 0, 0 },
		/* Enable the OOM killer. If a parent disabled it, a run at its limit would hang. */
		{ CG_MEMORY, "memory.oom_control", 0, 0 },
		{ CG_PIDS, "pids.max", limits->pids + INIT_TASKS, 0 },
		/* EINVAL means that an ancestor's quota is already lower. */
		{ CG_CPU, "cpu.cfs_quota_us", quota, EINVAL },
	};
	if (cgroup->is_v2)
		return write_settings(cgroup, v2, COUNT_OF(v2), err);
	const int outcome = write_settings(cgroup, v1, COUNT_OF(v1), err);
	/* A cgroup that is used again may have a lower cap with swap, which no cap may exceed. */
	if (outcome == 0 || err->errnum != EINVAL ||
	    file_control(cgroup->dir[CG_MEMORY], "memory.memsw.limit_in_bytes", "-1") < 0)
		return outcome;
	return write_settings(cgroup, v1, COUNT_OF(v1), err);
}

void cgroup_caps_lift_rate(const struct cgroup *cgroup) {
	const int dir = cgroup->dir[CG_CPU];
	if (dir >= 0 && cgroup->is_v2)
		file_control(dir, "cpu.max", "max");
	else if (dir >= 0)
		file_control(dir, "cpu.cfs_quota_us", "-1");
}

static int64_t counter(const struct cgroup *cgroup, enum controller controller, const char *file,
                       const char *key) {
	const int dir = cgroup->dir[controller];
	return dir < 0 ? NOT_MEASURED : file_field(dir, file, key);
}

int64_t cgroup_cpu_time(const struct cgroup *cgroup) {
	if (!cgroup->is_v2)
		return counter(cgroup, CG_CPUACCT, "cpuacct.usage", "");
	const int64_t used = counter(cgroup, CG_CPUACCT, "cpu.stat", "usage_usec ");
	return used < 0 ? NOT_MEASURED : used * MICROSECOND;
}

static const char *peak_name(const struct cgroup *cgroup) {
	return cgroup->is_v2 ? "memory.peak" : "memory.max_usage_in_bytes";
}

int64_t cgroup_memory_peak(const struct cgroup *cgroup) {
	return counter(cgroup, CG_MEMORY, peak_name(cgroup), "");
}

int cgroup_reset_peak(const struct cgroup *cgroup) {
	auto_close int file = openat(cgroup->dir[CG_MEMORY], peak_name(cgroup), O_RDWR | O_CLOEXEC);
	return file < 0 || write(file, "0", 1) < 0 ? -1 : take_fd(&file);
}

int64_t cgroup_read_peak(int file) {
	char text[32] = "";
	return pread(file, text, sizeof text - 1, 0) > 0 ? text_field(text, "") : NOT_MEASURED;
}

int64_t cgroup_v1_memory_held(const struct cgroup *cgroup) {
	const int64_t anonymous = counter(cgroup, CG_MEMORY, "memory.stat", "rss ");
	const int64_t files = counter(cgroup, CG_MEMORY, "memory.stat", "shmem ");
	return anonymous < 0 || files < 0 ? 0 : anonymous + files;
}

int64_t cgroup_memory_kills(const struct cgroup *cgroup) {
	return counter(cgroup, CG_MEMORY, cgroup->is_v2 ? "memory.events" : "memory.oom_control",
	               "oom_kill ");
}

int64_t cgroup_refused_forks(const struct cgroup *cgroup) {
	return counter(cgroup, CG_PIDS, "pids.events", "max ");
}

bool cgroup_killed_for_memory(const struct cgroup *cgroup, const struct limits *limits) {
	if (cgroup->is_v2)
		return cgroup_memory_kills(cgroup) > 0 &&
		       counter(cgroup, CG_MEMORY, "memory.events", "oom ") > 0;
	return cgroup_memory_kills(cgroup) > 0 &&
	       cgroup_memory_peak(cgroup) + LARGEST_KILLING_CHARGE >= (int64_t)limits->memory;
}

bool cgroup_refused_a_fork(const struct cgroup *cgroup, const struct limits *limits) {
	if (cgroup_refused_forks(cgroup) <= 0)
		return false;
	const int64_t peak = counter(cgroup, CG_PIDS, "pids.peak", ""); /* since Linux 6.1 */
	return peak == NOT_MEASURED || peak >= (int64_t)limits->pids + INIT_TASKS;
}
