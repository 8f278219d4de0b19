#include "sandbox/notify/freezer.h"

#include <ctype.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/io/file.h"
#include "base/path.h"
#include "base/text/text.h"

#define TIMEOUT (2 * SECOND)
enum { RETRY_US = 200 };

enum progress { PROGRESS_FAILED = -1, PROGRESS_STILL, PROGRESS_MOVING };

struct tracer {
	pid_t init, caller;
	struct stat namespace; /* the sandbox's PID namespace */
	const char *folder;
	int64_t give_up;
};

typedef enum progress process_visitor(const struct tracer *tracer, int process);

static enum progress worse(enum progress a, enum progress b) {
	return a == PROGRESS_FAILED || b == PROGRESS_STILL ? a : b;
}

/* Goes through the host's /proc, since ptrace needs the host's numbers. */
static enum progress for_each_process(const struct tracer *tracer, process_visitor *visit) {
	auto_closedir DIR *proc = file_open_folder(AT_FDCWD, "/proc");
	enum progress all = proc ? PROGRESS_STILL : PROGRESS_FAILED;
	for (const struct dirent *entry; all != PROGRESS_FAILED && (entry = file_next_entry(proc));) {
		if (!isdigit((unsigned char)entry->d_name[0]) ||
		    strtol(entry->d_name, NULL, 10) == tracer->init)
			continue;
		auto_close int process = openat(dirfd(proc), entry->d_name, O_PATH | O_CLOEXEC);
		struct stat namespace;
		if (process >= 0 && fstatat(process, "ns/pid", &namespace, 0) == 0 &&
		    file_is_same(&namespace, &tracer->namespace))
			all = clock_now() > tracer->give_up ? PROGRESS_FAILED
			                                    : worse(all, visit(tracer, process));
	}
	return all;
}

/* The parent of a vfork cannot stop, but neither can it go on before its child does. */
static bool waits_in_vfork(int threads, const char *name) {
	auto_free char *path = xasprintf("%s/syscall", name);
	const int64_t call = file_field(threads, path, "");
#ifdef SYS_vfork
	if (call == SYS_vfork)
		return true;
#endif
	return call == SYS_clone;
}

static enum progress stop_thread(int threads, const char *name, pid_t thread) {
	/* What a thread starts in its last moment is attached too, and stops before it runs. */
	const long options = PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE;
	auto_free char *path = xasprintf("%s/status", name);
	auto_buffer struct buffer status = { 0 };
	if (file_load(threads, path, &status) < 0)
		return PROGRESS_MOVING;
	const char *state = strstr(status.data, "\nState:\t");
	const char letter = state ? state[strlen("\nState:\t")] : 'R';
	const int64_t traced_by = text_field(status.data, "TracerPid:");
	if (letter == 'Z' || letter == 'X')
		return PROGRESS_STILL;
	if (traced_by == getpid())
		return letter == 't' || (letter == 'D' && waits_in_vfork(threads, name)) ? PROGRESS_STILL
		                                                                         : PROGRESS_MOVING;
	if (traced_by != 0)
		return PROGRESS_FAILED;
	/* A thread that is exiting refuses too, so a refusal counts only once time is up. */
	if (ptrace(PTRACE_SEIZE, thread, 0, options) == 0)
		ptrace(PTRACE_INTERRUPT, thread, 0, 0);
	return PROGRESS_MOVING;
}

static enum progress stop_threads(const struct tracer *tracer, int process) {
	auto_closedir DIR *threads = file_open_folder(process, "task");
	enum progress all = threads ? PROGRESS_STILL : PROGRESS_MOVING;
	for (const struct dirent *entry; threads && (entry = file_next_entry(threads));) {
		const pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
		if (thread != tracer->caller)
			all = worse(all, stop_thread(dirfd(threads), entry->d_name, thread));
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
	return leads_into_folder(tracer, process, "cwd") ? PROGRESS_FAILED : PROGRESS_STILL;
}

/* A process that forks and exits can slip past one pass, so two in a row must find all still. */
static bool stop_all(struct tracer *tracer) {
	auto_free char *path = xasprintf("/proc/%d/ns/pid", tracer->caller);
	if (stat(path, &tracer->namespace) < 0)
		return false;
	for (int still_passes = 0; still_passes < 2;) {
		const enum progress progress = for_each_process(tracer, stop_threads);
		if (progress == PROGRESS_FAILED || clock_now() > tracer->give_up)
			return false;
		still_passes = progress == PROGRESS_STILL ? still_passes + 1 : 0;
		if (progress == PROGRESS_MOVING)
			usleep(RETRY_US);
	}
	return for_each_process(tracer, check_folders) == PROGRESS_STILL;
}

/* It never calls wait, so a signal that stopped a thread is still delivered once it has gone. */
static _Noreturn void trace(struct tracer *tracer, int supervisor) {
	char byte = 0;
	if (file_close_all_but(&supervisor, 1) == 0 && stop_all(tracer) &&
	    write(supervisor, &byte, 1) == 1)
		(void)TEMP_FAILURE_RETRY(read(supervisor, &byte, 1));
	_exit(EXIT_SUCCESS);
}

bool freezer_start(struct freezer *freezer, pid_t init, pid_t caller, const char *folder) {
	struct tracer tracer = { init, caller, .folder = folder, .give_up = clock_now() + TIMEOUT };
	int ends[2];
	char byte;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return false;
	const pid_t child = fork();
	if (child == 0)
		trace(&tracer, ends[1]);
	close(ends[1]);
	if (child < 0) {
		close(ends[0]);
		return false;
	}
	*freezer = (struct freezer){ child, ends[0] };
	if (TEMP_FAILURE_RETRY(read(freezer->socket, &byte, 1)) == 1)
		return true;
	freezer_end(freezer);
	return false;
}

void freezer_end(struct freezer *freezer) {
	if (freezer->tracer == 0)
		return;
	drop_fd(&freezer->socket);
	(void)TEMP_FAILURE_RETRY(waitpid(freezer->tracer, NULL, 0));
	freezer->tracer = 0;
}
