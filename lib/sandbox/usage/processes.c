#include "sandbox/usage/processes.h"

#include <ctype.h>
#include <search.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "base/clock.h"
#include "base/io/file.h"
#include "base/proc.h"
#include "base/text/text.h"

/* Gets a descriptor of /proc/PID, and returns -1 with errno set if it cannot read there. */
typedef int process_visitor(int process, bool is_init, void *context);

static bool is_gone(void) {
	return errno == ENOENT || errno == ESRCH;
}

static int for_each_process(int proc, process_visitor *visit, void *context) {
	auto_closedir DIR *folder = file_open_folder(proc, ".");
	for (const struct dirent *entry; folder && (entry = file_next_entry(folder));) {
		if (!isdigit((unsigned char)entry->d_name[0]))
			continue;
		auto_close int process = openat(proc, entry->d_name, O_RDONLY | O_CLOEXEC);
		if ((process < 0 || visit(process, text_equal(entry->d_name, "1"), context) < 0) &&
		    !is_gone())
			return -1;
	}
	return errno == 0 ? 0 : -1;
}

static int64_t kibibytes(const struct buffer *text, const char *key) {
	const int64_t value = text_field(text->data, key);
	return value < 0 ? 0 : value * 1024;
}

struct memory_scan {
	bool exact;
	dev_t scratch;
	struct processes_memory *sum;
	void *pipes_seen; /* a tsearch tree of inode numbers */
	int64_t looks_left;
};

static int compare_inodes(const void *a, const void *b) {
	return (a > b) - (a < b);
}

static void keep(void *inode) {
	(void)inode;
}

/* Counts the pipes of a task with more than 64 descriptor slots. If its descriptors cannot be
 * listed, or the scan's budget is spent, every slot counts as a pipe, so hiding them gains
 * nothing. */
static int64_t count_pipes(int task, const struct buffer *status, struct memory_scan *scan) {
	enum { FEW = 64 };
	const int64_t table = text_field(status->data, "FDSize:");
	auto_closedir DIR *fds = table > FEW && scan->exact ? file_open_folder(task, "fd") : NULL;
	if (!fds)
		return table > FEW && !(scan->exact && is_gone()) ? table : 0;
	int64_t count = 0;
	for (const struct dirent *entry; (entry = file_next_entry(fds));) {
		char target[32] = "";
		if (scan->looks_left-- <= 0)
			return table;
		if (readlinkat(dirfd(fds), entry->d_name, target, sizeof target - 1) < 0 ||
		    !text_starts_with(target, "pipe:["))
			continue;
		/* NOLINTNEXTLINE(performance-no-int-to-ptr): the number is the key */
		const void *inode = (const void *)strtoul(target + strlen("pipe:["), NULL, 10);
		count += !tfind(inode, &scan->pipes_seen, compare_inodes);
		xcheck(tsearch(inode, &scan->pipes_seen, compare_inodes));
	}
	return count;
}

/* Subtracts mapped files of the scratch tmpfs from `shared`. An smaps entry starts with: RANGE
 * PERMISSIONS OFFSET MAJOR:MINOR INODE PATH. The program controls PATH, so only the fields before
 * it are trusted. */
static int64_t without_mapped_files(int task, dev_t scratch, int64_t shared) {
	auto_buffer struct buffer maps = { 0 };
	auto_free char *pattern = xasprintf("%02x:%02x ", major(scratch), minor(scratch));
	auto_buffer struct buffer later = { 0 };
	if (shared == 0)
		return 0;
	if (file_load(task, "smaps", &maps) < 0 || file_load(task, "smaps_rollup", &later) < 0)
		return is_gone() ? 0 : shared;
	/* A file that was unmapped meanwhile, as at an exit, would otherwise count twice. */
	const int64_t still_shared = kibibytes(&later, "Pss_Shmem:");
	shared = MIN(shared, still_shared);
	for (const char *line = maps.data; *line != '\0';
	     line += strcspn(line, "\n"), line += *line != '\0') {
		const char *permissions = line + strspn(line, "0123456789abcdef-");
		if (permissions == line || strnlen(permissions, 6) < 6 || permissions[0] != ' ' ||
		    permissions[4] != 's')
			continue;
		const char *offset = permissions + 6;
		if (text_starts_with(offset + strcspn(offset, " ") + 1, pattern))
			shared -= text_field(line, "Pss:") * 1024;
	}
	return MAX(shared, 0);
}

/* Returns 0 if the task has no address space. The kernel escapes newlines in the task's name, so
 * the name cannot forge a field of `status`. */
static int add_task_memory(int task, const struct buffer *status, struct memory_scan *scan) {
	if (text_field(status->data, "RssAnon:") < 0)
		return 0;
	auto_buffer struct buffer shares = { 0 };
	const bool has_shares = scan->exact && file_load(task, "smaps_rollup", &shares) == 0;
	if (scan->exact && !has_shares && is_gone())
		return 0;
	scan->sum->private_bytes += kibibytes(status, "VmPTE:") + kibibytes(status, "VmSwap:");
	scan->sum->private_bytes +=
		has_shares ? kibibytes(&shares, "Pss_Anon:") : kibibytes(status, "RssAnon:");
	scan->sum->shared_bytes +=
		has_shares ? without_mapped_files(task, scan->scratch, kibibytes(&shares, "Pss_Shmem:"))
				   : kibibytes(status, "RssShmem:");
	scan->sum->pipes += count_pipes(task, status, scan);
	return 1;
}

static int add_memory(int process, bool is_init, void *context) {
	struct memory_scan *scan = context;
	auto_buffer struct buffer status = { 0 };
	if (is_init)
		return 0;
	if (file_load(process, "status", &status) < 0)
		return -1;
	const int64_t threads = text_field(status.data, "Threads:");
	scan->sum->tasks += MAX(threads, 1);
	if (add_task_memory(process, &status, scan) || threads <= 1)
		return 0;
	/* Once the thread group leader has exited, only the other threads' status files show the
	 * memory. */
	auto_closedir DIR *tasks = file_open_folder(process, "task");
	for (const struct dirent *entry; tasks && (entry = file_next_entry(tasks));) {
		auto_close int task = openat(dirfd(tasks), entry->d_name, O_PATH | O_CLOEXEC);
		if (task >= 0 && file_load(task, "status", &status) == 0 &&
		    add_task_memory(task, &status, scan))
			return 0;
	}
	return errno == 0 ? 0 : -1;
}

int processes_memory(int proc, dev_t scratch, bool exact, struct processes_memory *sum,
                     struct error *err) {
	*sum = (struct processes_memory){ 0 };
	struct memory_scan scan = {
		.exact = exact, .scratch = scratch, .sum = sum, .looks_left = 50000
	};
	int outcome = for_each_process(proc, add_memory, &scan);
	if (outcome < 0)
		outcome = error_host(err, "measure the program's memory");
	tdestroy(scan.pipes_seen, keep);
	return outcome;
}

static int add_cpu_ticks(int process, bool is_init, void *context) {
	const int64_t ticks =
		proc_stat_sum(process, "stat", is_init ? PROC_CUTIME : PROC_UTIME, PROC_CSTIME);
	*(int64_t *)context += MAX(ticks, 0);
	return ticks < 0 ? -1 : 0;
}

int processes_cpu_time(int proc, int64_t *sum, struct error *err) {
	int64_t ticks = 0;
	if (for_each_process(proc, add_cpu_ticks, &ticks) < 0)
		return error_host(err, "measure the program's CPU time");
	*sum = ticks * (SECOND / sysconf(_SC_CLK_TCK));
	return 0;
}

static int kill_process(int process, bool is_init, void *context) {
	(void)context;
	if (!is_init)
		syscall(SYS_pidfd_send_signal, process, SIGKILL, NULL, 0);
	return 0;
}

void processes_kill(int proc) {
	for_each_process(proc, kill_process, NULL);
}

struct file_search {
	const char *target;
	int found;
};

static int find_open_file(int process, bool is_init, void *context) {
	struct file_search *search = context;
	auto_closedir DIR *fds = is_init || search->found >= 0 ? NULL : file_open_folder(process, "fd");
	for (const struct dirent *entry; fds && search->found < 0 && (entry = file_next_entry(fds));) {
		char target[64] = "";
		if (readlinkat(dirfd(fds), entry->d_name, target, sizeof target - 1) > 0 &&
		    text_starts_with(target, search->target))
			search->found = openat(dirfd(fds), entry->d_name, O_PATH | O_CLOEXEC);
	}
	return 0;
}

int processes_open_file(int proc, const char *target) {
	struct file_search search = { target, -1 };
	for_each_process(proc, find_open_file, &search);
	return search.found;
}

struct largest {
	int process;
	int64_t bytes;
	bool is_dying; /* some process has SIGKILL pending, so memory is about to be freed */
};

static int note_largest(int process, bool is_init, void *context) {
	struct largest *largest = context;
	struct processes_memory held = { 0 };
	auto_buffer struct buffer status = { 0 };
	if (is_init || add_memory(process, false, &(struct memory_scan){ .sum = &held }) < 0 ||
	    file_load(process, "status", &status) < 0)
		return 0;
	const int64_t bytes = held.private_bytes + held.shared_bytes + held.pipes * PIPE_BUF;
	const char *pending = strstr(status.data, "\nShdPnd:");
	largest->is_dying |= bytes > 0 && pending &&
	                     (strtoull(pending + strlen("\nShdPnd:"), NULL, 16) & 1U << (SIGKILL - 1));
	if (bytes > largest->bytes) {
		drop_fd(&largest->process);
		largest->process = fcntl(process, F_DUPFD_CLOEXEC, 0);
		largest->bytes = bytes;
	}
	return 0;
}

bool processes_kill_largest(int proc) {
	struct largest largest = { .process = -1 };
	for_each_process(proc, note_largest, &largest);
	auto_close int victim = largest.process;
	return !largest.is_dying && syscall(SYS_pidfd_send_signal, victim, SIGKILL, NULL, 0) == 0;
}

static int count_process(int process, bool is_init, void *context) {
	(void)process;
	*(size_t *)context += !is_init;
	return 0;
}

size_t processes_count(int proc) {
	size_t count = 0;
	for_each_process(proc, count_process, &count);
	return count;
}

/* Fails for a process that is running or asleep. One in a ptrace stop, or a zombie, is neither. */
static int check_stopped(int process, bool is_init, void *context) {
	auto_buffer struct buffer status = { 0 };
	(void)context;
	if (file_load(process, "status", &status) < 0)
		return -1;
	errno = EBUSY;
	return !is_init && (strstr(status.data, "\nState:\tR") || strstr(status.data, "\nState:\tS"))
	           ? -1
	           : 0;
}

bool processes_are_stopped(int proc) {
	return for_each_process(proc, check_stopped, NULL) == 0;
}

struct deleted_scan {
	dev_t device;
	int64_t bytes;
	void *seen; /* a tsearch tree of inode numbers */
};

static int add_deleted_files(int process, bool is_init, void *context) {
	struct deleted_scan *scan = context;
	auto_closedir DIR *fds = is_init ? NULL : file_open_folder(process, "fd");
	for (const struct dirent *entry; fds && (entry = file_next_entry(fds));) {
		struct stat info;
		if (fstatat(dirfd(fds), entry->d_name, &info, 0) < 0 || info.st_nlink > 0 ||
		    info.st_dev != scan->device)
			continue;
		/* NOLINTNEXTLINE(performance-no-int-to-ptr): the number is the key */
		const void *inode = (const void *)info.st_ino;
		if (!tfind(inode, &scan->seen, compare_inodes))
			scan->bytes += info.st_blocks * S_BLKSIZE;
		xcheck(tsearch(inode, &scan->seen, compare_inodes));
	}
	return 0;
}

int64_t processes_deleted_bytes(int proc, dev_t device) {
	struct deleted_scan scan = { .device = device };
	for_each_process(proc, add_deleted_files, &scan);
	tdestroy(scan.seen, keep);
	return scan.bytes;
}
