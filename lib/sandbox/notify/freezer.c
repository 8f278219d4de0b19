#include "sandbox/notify/freezer.h"

#include <ctype.h>
#include <limits.h>
#include <linux/nsfs.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/io/file.h"
#include "base/path.h"
#include "base/text/text.h"
#include "sandbox/usage/processes.h"

#define TIMEOUT (2 * SECOND)
enum { RETRY_US = 200 };

enum progress { PROGRESS_FAILED = -1, PROGRESS_STOPPED, PROGRESS_RUNNING };

struct tracer {
	pid_t init, caller;
	struct stat namespace; /* the sandbox's PID namespace */
	const char *folder;
	int proc; /* the namespace's own, or -1 */
	const struct runtime *runtime;
	int64_t delay; /* how long to wait before stopping anything */
	int64_t deadline;
};

typedef enum progress process_visitor(const struct tracer *tracer, int process);

static enum progress worse(enum progress a, enum progress b) {
	return a == PROGRESS_FAILED || b == PROGRESS_STOPPED ? a : b;
}

static bool is_inside(const struct tracer *tracer, int process) {
	auto_close int namespace = openat(process, "ns/pid", O_RDONLY | O_CLOEXEC);
	for (struct stat info; namespace >= 0 && fstat(namespace, &info) == 0;) {
		if (file_is_same(&info, &tracer->namespace))
			return true;
		auto_close int child = take_fd(&namespace);
		namespace = tracer->runtime->nests ? ioctl(child, NS_GET_PARENT) : -1;
	}
	return false;
}

/* Scans the host's /proc, because ptrace needs pids in the tracer's own namespace. A runtime that
 * traces would fail to attach to a process that is seized, so its older processes stop first. */
static enum progress for_each_process(const struct tracer *tracer, process_visitor *visit) {
	auto_closedir DIR *proc = file_open_folder(AT_FDCWD, "/proc");
	enum progress all = proc ? PROGRESS_STOPPED : PROGRESS_FAILED;
	for (const struct dirent *entry; all != PROGRESS_FAILED && (entry = file_next_entry(proc));) {
		if (!isdigit((unsigned char)entry->d_name[0]) ||
		    strtol(entry->d_name, NULL, 10) == tracer->init)
			continue;
		auto_close int process = openat(dirfd(proc), entry->d_name, O_PATH | O_CLOEXEC);
		if (process >= 0 && is_inside(tracer, process))
			all = clock_now() > tracer->deadline ? PROGRESS_FAILED
			                                     : worse(all, visit(tracer, process));
		if (all == PROGRESS_RUNNING && tracer->runtime->traces)
			break;
	}
	return all;
}

/* A parent blocked in vfork cannot enter a ptrace stop, but it cannot run until its child does. */
static bool waits_in_vfork(int threads, const char *name) {
	auto_free char *path = xasprintf("%s/syscall", name);
	const int64_t call = file_field(threads, path, "");
#ifdef SYS_vfork
	if (call == SYS_vfork)
		return true;
#endif
	return call == SYS_clone;
}

/* A thread can have only one tracer. SIGSTOP leaves it waiting for that one, which is stopped too,
 * and which discards the signal when it goes on. */
static enum progress stop_traced_thread(const struct buffer *status, pid_t thread) {
	syscall(SYS_tgkill, (pid_t)text_field(status->data, "Tgid:"), thread, SIGSTOP);
	return PROGRESS_RUNNING;
}

static enum progress stop_thread(const struct tracer *tracer, int threads, const char *name,
                                 pid_t thread) {
	/* With these, a child created just before the stop is attached too, and stops before it
	 * runs. */
	const long options = PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE;
	auto_free char *path = xasprintf("%s/status", name);
	auto_buffer struct buffer status = { 0 };
	if (file_load(threads, path, &status) < 0)
		return PROGRESS_RUNNING;
	const char *state = strstr(status.data, "\nState:\t");
	const char letter = state ? state[strlen("\nState:\t")] : 'R';
	const int64_t traced_by = text_field(status.data, "TracerPid:");
	if (letter == 'Z' || letter == 'X')
		return PROGRESS_STOPPED;
	if (traced_by == getpid())
		return letter == 't' || (letter == 'D' && waits_in_vfork(threads, name)) ? PROGRESS_STOPPED
		                                                                         : PROGRESS_RUNNING;
	if (tracer->runtime->traces && (letter == 't' || letter == 'T'))
		return PROGRESS_STOPPED;
	if (traced_by != 0)
		return tracer->runtime->traces ? stop_traced_thread(&status, thread) : PROGRESS_FAILED;
	/* PTRACE_SEIZE also fails on a thread that is exiting, so keep retrying until the deadline. */
	if (ptrace(PTRACE_SEIZE, thread, 0, options) == 0)
		ptrace(PTRACE_INTERRUPT, thread, 0, 0);
	return PROGRESS_RUNNING;
}

static enum progress stop_threads(const struct tracer *tracer, int process) {
	auto_closedir DIR *threads = file_open_folder(process, "task");
	enum progress all = threads ? PROGRESS_STOPPED : PROGRESS_RUNNING;
	for (const struct dirent *entry; threads && (entry = file_next_entry(threads));) {
		const pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
		if (thread != tracer->caller)
			all = worse(all, stop_thread(tracer, dirfd(threads), entry->d_name, thread));
	}
	return all;
}

static bool leads_into_folder(const struct tracer *tracer, int dir, const char *link) {
	char target[PATH_MAX] = "";
	struct stat info;
	return readlinkat(dir, link, target, sizeof target - 1) > 0 &&
	       path_is_within(tracer->folder, target) && fstatat(dir, link, &info, 0) == 0 &&
	       S_ISDIR(info.st_mode);
}

static enum progress check_folders(const struct tracer *tracer, int process) {
	auto_closedir DIR *fds = file_open_folder(process, "fd");
	for (const struct dirent *entry; fds && (entry = file_next_entry(fds));)
		if (leads_into_folder(tracer, dirfd(fds), entry->d_name))
			return PROGRESS_FAILED;
	return leads_into_folder(tracer, process, "cwd") ? PROGRESS_FAILED : PROGRESS_STOPPED;
}

/* A process that forks and exits can escape one scan, so two scans in a row must find everything
 * stopped. */
static bool stop_all(const struct tracer *tracer) {
	for (int stopped_passes = 0; stopped_passes < 2;) {
		const enum progress progress = for_each_process(tracer, stop_threads);
		if (progress == PROGRESS_FAILED || clock_now() > tracer->deadline)
			return false;
		stopped_passes = progress == PROGRESS_STOPPED ? stopped_passes + 1 : 0;
		if (progress == PROGRESS_RUNNING)
			usleep(RETRY_US);
	}
	return tracer->folder ? for_each_process(tracer, check_folders) == PROGRESS_STOPPED
	                      : processes_are_stopped(tracer->proc);
}

/* The tracer never calls wait, so a signal that stopped a thread is still delivered after the
 * tracer exits. */
static _Noreturn void trace(const struct tracer *tracer, int supervisor) {
	char byte = 0;
	if (file_close_all_but((int[]){ supervisor, tracer->proc }, 2) < 0 ||
	    poll(&(struct pollfd){ supervisor, POLLIN, 0 }, 1, (int)(tracer->delay / MILLISECOND)) > 0)
		_exit(EXIT_SUCCESS);
	const bool is_stopped = stop_all(tracer);
	/* With a delay, nobody waits for the answer, and stopping some is better than none. */
	if (tracer->delay > 0 || (is_stopped && write(supervisor, &byte, 1) == 1))
		(void)TEMP_FAILURE_RETRY(read(supervisor, &byte, 1));
	_exit(EXIT_SUCCESS);
}

static bool start(struct freezer *freezer, const struct tracer *tracer) {
	int ends[2];
	char byte;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return false;
	const pid_t child = fork();
	if (child == 0)
		trace(tracer, ends[1]);
	close(ends[1]);
	if (child < 0) {
		close(ends[0]);
		return false;
	}
	*freezer = (struct freezer){ child, ends[0] };
	if (tracer->delay > 0 || TEMP_FAILURE_RETRY(read(freezer->socket, &byte, 1)) == 1)
		return true;
	freezer_end(freezer);
	return false;
}

bool freezer_start(struct freezer *freezer, pid_t init, pid_t caller, const char *folder) {
	struct tracer tracer = { init,
		                     caller,
		                     .folder = folder,
		                     .proc = -1,
		                     .runtime = &(struct runtime){ 0 },
		                     .deadline = clock_now() + TIMEOUT };
	auto_free char *path = xasprintf("/proc/%d/ns/pid", caller);
	return stat(path, &tracer.namespace) == 0 && start(freezer, &tracer);
}

bool freezer_start_all(struct freezer *freezer, pid_t init, const struct stat *namespace, int proc,
                       const struct runtime *runtime, int64_t delay) {
	return start(freezer,
	             &(struct tracer){ init, .namespace = *namespace, .proc = proc, .runtime = runtime,
	                               .delay = delay, .deadline = clock_now() + delay + TIMEOUT });
}

void freezer_end(struct freezer *freezer) {
	if (freezer->tracer == 0)
		return;
	drop_fd(&freezer->socket);
	(void)TEMP_FAILURE_RETRY(waitpid(freezer->tracer, NULL, 0));
	freezer->tracer = 0;
}
