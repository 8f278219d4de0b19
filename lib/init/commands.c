#include "init/commands.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "init/rebuild.h"
#include "init/rlimits.h"
#include "init/spawn.h"

#define HELPERS_GRACE (100 * MILLISECOND)

/* The command that is running or stopped. */
struct job {
	pid_t pid; /* 0 if there is none */
	struct start start;
	int64_t cpu_before; /* CPU time used before it stopped itself; not charged to the command */
	long max_rss;       /* of the processes that init has reaped for it, in KiB */
};

int64_t commands_cpu_time(const struct rusage *used) {
	return (used->ru_utime.tv_sec + used->ru_stime.tv_sec) * SECOND +
	       (used->ru_utime.tv_usec + used->ru_stime.tv_usec) * 1000;
}

/* Init's exit would kill them too, but the kernel would then discard their usage. */
long commands_kill_all(void) {
	struct rusage used = { 0 };
	long max_rss = 0;
	kill(-1, SIGKILL);
	while (wait4(-1, NULL, __WALL, &used) > 0 || errno == EINTR)
		max_rss = MAX(max_rss, used.ru_maxrss);
	return max_rss;
}

/* Mapped rather than read, because a policy must allow mmap(2) and need not allow read(2). */
int commands_load(int file, size_t size, struct command *command, struct error *err) {
	char *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
	if (bytes == MAP_FAILED)
		return error_host(err, "read the command");
	*command = command_decode(&(struct buffer){ .data = bytes, .size = size });
	munmap(bytes, size);
	return command->argv.count > 0 ? 0 : error_set(err, ERROR_HOST, "the command is empty");
}

static uint64_t process_limit(const struct command_server *server, const struct start *start) {
	return server->limits_processes ? start->pids + server->helpers : 0;
}

static int start_job(const struct command_server *server, const struct start *start,
                     const struct fd_list *fds, struct job *job, struct error *err) {
	__attribute__((cleanup(command_free))) struct command command = { 0 };
	int stdio[] = { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO };
	if (fds->count == EXEC_FD_COUNT)
		memcpy(stdio, &fds->fds[EXEC_STDIO], sizeof stdio);
	if (commands_load(fds->fds[EXEC_COMMAND], start->size, &command, err) < 0 ||
	    (start->has_new_limits &&
	     rlimits_fit(0, start->cpu_time_ms, process_limit(server, start), err) < 0))
		return -1;
	*job = (struct job){ spawn_command(&command, stdio, start, err), .start = *start };
	return job->pid < 0 ? -1 : 0;
}

/* A template's child is orphaned, so it is init's by now. It stops itself once it is confined. */
static int adopt_job(pid_t pid, struct job *job, struct error *err) {
	struct rusage used;
	int status = 0;
	if (wait4(pid, &status, WUNTRACED, &used) < 0 || !WIFSTOPPED(status))
		return error_set(err, ERROR_HOST, "the forked interpreter died before its program began");
	*job = (struct job){ .pid = pid, .cpu_before = commands_cpu_time(&used) };
	return 0;
}

static int continue_job(const struct command_server *server, const struct start *start,
                        struct job *job, struct error *err) {
	const uint64_t cpu_time_ms =
		start->cpu_time_ms > 0 ? start->cpu_time_ms + (uint64_t)(job->cpu_before / MILLISECOND) : 0;
	job->start = *start;
	if (start->has_new_limits &&
	    rlimits_fit(job->pid, cpu_time_ms, process_limit(server, start), err) < 0)
		return -1;
	return kill(job->pid, SIGCONT) < 0 ? error_host(err, "continue the stopped command") : 0;
}

/* Serves one REBUILD message. Returns false for any other outcome: the supervisor sent KILL, or it
 * is gone. */
static bool serve_rebuild(int channel) {
	auto_fd_list struct fd_list folder = { 0 };
	struct message message;
	struct error err;
	if (channel_receive(channel, &message, &folder, &err) < 0 || message.kind != MESSAGE_REBUILD)
		return false;
	const struct message answer = { MESSAGE_REBUILT,
		                            .is_intact = rebuild_folder(folder.fds[0], message.name) };
	return channel_send(channel, &answer, NULL, &err) == 0;
}

/* Returns the job's wait status. If the deadline passes or the supervisor sends KILL first, returns
 * the status of a process killed by SIGKILL. */
static int await_job(int channel, struct job *job, struct rusage *used) {
	const bool may_stop = job->start.flags & COMMAND_MAY_STOP;
	sigset_t none;
	sigemptyset(&none);
	for (;;) {
		int status = 0;
		const pid_t reaped =
			wait4(-1, &status, WNOHANG | __WALL | (may_stop ? WUNTRACED : 0), used);
		job->max_rss = MAX(job->max_rss, used->ru_maxrss);
		if (reaped == job->pid && (may_stop || !WIFSTOPPED(status)))
			return status;
		if (clock_now() >= job->start.deadline)
			return SIGKILL;
		const struct timespec left = clock_until(reaped > 0 ? 0 : job->start.deadline);
		const int ready = ppoll(&(struct pollfd){ channel, POLLIN, 0 }, 1, &left, &none);
		if (ready > 0 ? !serve_rebuild(channel) : ready < 0 && errno != EINTR)
			return SIGKILL;
	}
}

/* A helper such as multiprocessing's resource tracker ends by itself once its parent has. Returns
 * whether any process is still there after a moment for that. */
static bool await_others(struct job *job) {
	const int64_t until = clock_now() + HELPERS_GRACE;
	sigset_t none;
	sigemptyset(&none);
	for (;;) {
		struct rusage used = { 0 };
		const pid_t reaped = wait4(-1, NULL, WNOHANG | __WALL, &used);
		job->max_rss = MAX(job->max_rss, used.ru_maxrss);
		if (reaped < 0 || clock_now() >= until || until + HELPERS_GRACE >= job->start.deadline)
			return reaped >= 0;
		const struct timespec left = clock_until(reaped > 0 ? 0 : until);
		ppoll(NULL, 0, &left, &none);
	}
}

static int report_exit(const struct command_server *server, struct job *job, int status,
                       struct error *err) {
	struct message message = {
		MESSAGE_EXITED,
		.ending = { .wait_status = status, .at = clock_now(), .cpu_time = -1 },
	};
	struct rusage used;
	message.ending.left_processes = WIFEXITED(status) && await_others(job);
	const long max_rss = commands_kill_all();
	message.ending.max_rss = MAX(max_rss, job->max_rss) * 1024;
	job->pid = 0;
	if (getrusage(RUSAGE_CHILDREN, &used) == 0)
		message.ending.cpu_time = MAX(commands_cpu_time(&used) - job->cpu_before, -1);
	return channel_send(server->channel, &message, NULL, err);
}

static int follow_job(const struct command_server *server, struct job *job, struct error *err) {
	struct rusage used = { 0 };
	const int status = await_job(server->channel, job, &used);
	if (!WIFSTOPPED(status))
		return report_exit(server, job, status, err);
	job->cpu_before = commands_cpu_time(&used);
	return channel_send(server->channel, &(struct message){ .kind = MESSAGE_STOPPED }, NULL, err);
}

/* Returns 1 if a command now runs, and 0 if the message needs no answer. */
static int handle_message(const struct command_server *server, struct job *job, struct error *err) {
	auto_fd_list struct fd_list fds = { 0 };
	struct message message;
	if (channel_receive(server->channel, &message, &fds, err) < 0)
		return -1;
	if (message.kind == MESSAGE_EXEC && job->pid == 0 && fds.count > EXEC_COMMAND)
		return start_job(server, &message.start, &fds, job, err) < 0 ? -1 : 1;
	if (message.kind == MESSAGE_ADOPT && job->pid == 0)
		return adopt_job(message.adopted, job, err);
	if (message.kind == MESSAGE_CONTINUE && job->pid > 0)
		return continue_job(server, &message.start, job, err) < 0 ? -1 : 1;
	/* The supervisor sent these before it had read that the command had ended or stopped. */
	if (message.kind == MESSAGE_KILL || message.kind == MESSAGE_REBUILD)
		return 0;
	return error_set(err, ERROR_HOST, "the supervisor broke its protocol");
}

static void interrupt_poll(int number) {
	(void)number;
}

int commands_watch_children(struct error *err) {
	sigset_t children;
	sigemptyset(&children);
	sigaddset(&children, SIGCHLD);
	/* Not a signalfd, which would add a call to those that every policy must allow. */
	if (sigprocmask(SIG_SETMASK, &children, NULL) < 0 ||
	    sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = interrupt_poll }, NULL) < 0)
		return error_host(err, "watch for children");
	return 0;
}

int commands_serve(const struct command_server *server, struct error *err) {
	struct job job = { 0 };
	if (commands_watch_children(err) < 0)
		return -1;
	while (job.pid > 0 || !(job.start.flags & COMMAND_LAST)) {
		const int runs = handle_message(server, &job, err);
		if (runs < 0 || (runs && follow_job(server, &job, err) < 0))
			return err->errnum == EPIPE ? 0 : -1;
	}
	return 0;
}
