#include "init/tags.h"

#include <signal.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/io/file.h"
#include "base/proc.h"

static unsigned resource = RLIMIT_LOCKS;
static uint64_t offset; /* added to each tag */

/* Programs such as sort(1) size their buffers by RLIMIT_RSS, so there a tag must be huge. */
void tags_choose_limit(void) {
	struct rlimit limit;
	if (getrlimit(resource, &limit) == 0 && setrlimit(resource, &limit) == 0)
		return;
	resource = RLIMIT_RSS;
	offset = UINT64_C(1) << 60;
}

int tags_set(uint64_t tag) {
	return setrlimit(resource, &(struct rlimit){ offset + tag, offset + tag });
}

uint64_t tags_get(pid_t process) {
	struct rlimit limit;
	return prlimit(process, resource, NULL, &limit) == 0 ? limit.rlim_max - offset : 0;
}

/* The next process in /proc that has the tag, or 0. */
static pid_t next_tagged(DIR *proc, uint64_t tag) {
	for (const struct dirent *entry; proc && (entry = file_next_entry(proc));) {
		const pid_t process = (pid_t)strtol(entry->d_name, NULL, 10);
		if (process > 1 && tags_get(process) == tag)
			return process;
	}
	return 0;
}

size_t tags_kill(uint64_t tag) {
	auto_closedir DIR *proc = file_open_folder(AT_FDCWD, "/proc");
	size_t count = 0;
	for (pid_t process; (process = next_tagged(proc, tag));)
		count += kill(process, SIGKILL) == 0;
	return count;
}

int64_t tags_cpu_time(uint64_t tag) {
	auto_closedir DIR *proc = file_open_folder(AT_FDCWD, "/proc");
	int64_t ticks = 0;
	for (pid_t process; (process = next_tagged(proc, tag));) {
		auto_free char *path = xasprintf("%d/stat", process);
		const int64_t own = proc_stat_sum(dirfd(proc), path, PROC_UTIME, PROC_CSTIME);
		ticks += own > 0 ? own : 0;
	}
	return ticks * (SECOND / sysconf(_SC_CLK_TCK));
}
