#include "sandbox/job.h"

#include <linux/magic.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/statfs.h>
#include <sys/wait.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "base/io/beneath.h"
#include "base/io/file.h"
#include "sandbox/files/copy_in.h"
#include "sandbox/state.h"

/* How long init may take to end a command. It competes with the program for the CPU. */
#define INIT_GRACE (COMMAND_INTERRUPT_GRACE + 8 * SECOND)

enum slot { SLOT_INIT, SLOT_STDIN, SLOT_STDOUT, SLOT_STDERR, SLOT_COUNT };

int job_put(const struct sandbox_job *job, const char *folder, const struct given_file *file,
            struct error *err) {
	auto_free char *placeholder = xasprintf("%s/.made", folder);
	return copy_in_file(job->sandbox->handles.fds[HANDLE_ROOT], file ? file->path : placeholder,
	                    file ?: &(struct given_file){ 0 }, &job->sandbox->identity, err);
}

/* Connects the caller's terminal to a new pty of the sandbox, and returns its slave side. */
static int open_terminal(const struct sandbox_job *job, struct error *err) {
	const struct host_identity *identity = &job->sandbox->identity;
	auto_close int master =
		beneath_open(job->sandbox->handles.fds[HANDLE_ROOT], "dev/pts/ptmx", O_RDWR);
	struct statfs kind;
	if (master < 0 || fstatfs(master, &kind) < 0 || kind.f_type != DEVPTS_SUPER_MAGIC ||
	    unlockpt(master) < 0)
		return error_host(err, "make the shell's pty");
	auto_close int slave = ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
	if (slave < 0 || (!identity->is_callers && fchown(slave, identity->uid, identity->gid) < 0))
		return error_host(err, "open the shell's pty");
	return stdio_open_terminal(job->stdio, take_fd(&master), err) < 0 ? -1 : take_fd(&slave);
}

static int start(struct sandbox_job *job, const struct command *command, int64_t deadline,
                 struct error *err) {
	const struct stdio *stdio = job->stdio;
	const bool has_terminal = command->flags & COMMAND_TERMINAL;
	const bool has_pty = has_terminal && !job->sandbox->spec->runtime.path;
	auto_close int slave = has_pty ? open_terminal(job, err) : -1;
	if (has_pty ? slave < 0 : stdio_open_pipes(job->stdio, &job->sandbox->identity, err) < 0)
		return -1;
	auto_buffer struct buffer bytes = { 0 };
	command_encode(command, &bytes);
	auto_close int file = file_open_holding(bytes.data, bytes.size);
	int ends[2];
	if (file < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return error_host(err, "pass the command to the sandbox");
	auto_close int inits_end = ends[1];
	drop_fd(&job->channel);
	job->channel = ends[0];
	const struct fd_list fds = {
		{ file, has_pty ? slave : stdio->input.pipe[0], has_pty ? slave : stdio->write_ends[0],
		  has_pty ? slave : stdio->write_ends[1], inits_end },
		EXEC_JOB + 1,
	};
	struct start order = { .size = bytes.size,
		                   .flags = command->flags,
		                   .deadline = deadline,
		                   .cpu_time_ms = job->cpu_time_ms,
		                   .tag = job->tag,
		                   .max_file_bytes = job->max_file_bytes };
	if (has_terminal && !has_pty && stdio_relay_terminal(job->stdio, job->channel, &order, err) < 0)
		return -1;
	return channel_send(job->supervisor, &(struct message){ MESSAGE_EXEC, .start = order }, &fds,
	                    err);
}

/* Relays the streams once. Returns whether init has something to say. */
static bool relay(const struct sandbox_job *job, int64_t wake, const sigset_t *signals) {
	struct stdio *stdio = job->stdio;
	struct pollfd slots[SLOT_COUNT] = {
		[SLOT_INIT] = { job->channel, POLLIN, 0 },
		[SLOT_STDIN] = input_interest(&stdio->input),
		[SLOT_STDOUT] = output_interest(&stdio->outputs[0]),
		[SLOT_STDERR] = output_interest(&stdio->outputs[1]),
	};
	const struct timespec left = clock_until(wake);
	if (ppoll(slots, SLOT_COUNT, &left, signals) < 0)
		return false;
	stdio_move(stdio, &slots[SLOT_STDIN]);
	return slots[SLOT_INIT].revents != 0;
}

/* Returns false if init stays silent for too long after the command should have ended. Signals are
 * blocked outside ppoll, so that none is missed. */
static bool await_init(const struct sandbox_job *job, const struct command *command,
                       int64_t deadline) {
	const bool has_terminal = command->flags & COMMAND_TERMINAL;
	int64_t give_up = MIN(deadline, INT64_MAX - INIT_GRACE) + INIT_GRACE;
	bool has_news = false, is_cancelled = false;
	sigset_t all, original;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &original);
	while (!has_news && clock_now() < give_up) {
		const bool has_hung_up = has_terminal && job->stdio->input.source < 0;
		if (!is_cancelled && (cancel_signal() || has_hung_up)) {
			is_cancelled = true;
			give_up = clock_now() + INIT_GRACE;
			channel_send(job->channel, &(struct message){ .kind = MESSAGE_KILL }, NULL,
			             &(struct error){ 0 });
		}
		/* The terminal sends this process no SIGWINCH, so its size is polled. */
		has_news = relay(job, has_terminal ? clock_now() + 100 * MILLISECOND : give_up, &original);
	}
	sigprocmask(SIG_SETMASK, &original, NULL);
	return has_news;
}

static int receive_ending(const struct sandbox_job *job, struct ending *ending, struct error *err) {
	struct message message;
	if (channel_receive(job->channel, &message, NULL, err) < 0) {
		error_set(err, ERROR_HOST, "the session was stopped while the command ran");
		return error_hint(err, "its files are kept; run the command again");
	}
	*ending = message.ending;
	if (message.kind == MESSAGE_EXITED)
		return 0;
	*err = message.failure.error;
	error_sanitize(err);
	return -1;
}

static struct command_result result_of(const struct ending *ending) {
	if (ending->cause == END_TIMEOUT)
		return (struct command_result){ .status = STATUS_TIMEOUT };
	if (ending->cause == END_CPU_TIME)
		return (struct command_result){ .status = STATUS_CPU_LIMIT };
	if (ending->cause == END_CANCELLED)
		return (struct command_result){ .status = STATUS_CANCELLED,
			                            .signal = cancel_signal() ?: SIGHUP };
	return sandbox_result_of_exit(ending->wait_status);
}

int job_run(struct sandbox_job *job, const struct command *command, struct command_result *result,
            struct error *err) {
	struct usage *usage = &job->usage;
	const int64_t began = clock_now();
	const int64_t deadline = command->timeout == INT64_MAX ? INT64_MAX : began + command->timeout;
	struct ending ending = { .wait_status = SIGKILL };
	if (start(job, command, deadline, err) < 0)
		return -1;
	job->is_stuck = !await_init(job, command, deadline);
	if (job->is_stuck)
		ending.cause = clock_now() >= deadline ? END_TIMEOUT : END_CANCELLED;
	else if (receive_ending(job, &ending, err) < 0)
		return -1;
	usage->wall = MAX(usage->wall, 0) + clock_now() - began;
	usage->cpu = MAX(usage->cpu, 0) + MIN(MAX(ending.cpu_time, 0), INT64_MAX / 4);
	usage->max_rss = MAX(usage->max_rss, ending.max_rss);
	sandbox_add_guests_hits(&ending.guest, job->hit);
	job->was_killed = ending.wait_status == SIGKILL;
	*result = ending.guest.memory && ending.wait_status != 0 && ending.cause == END_EXITED
	              ? (struct command_result){ .status = STATUS_MEMORY_LIMIT }
	              : result_of(&ending);
	return 0;
}

void job_release_streams(struct sandbox_job *job, int64_t deadline) {
	struct stdio *stdio = job->stdio;
	auto_fd_list struct fd_list pipes = { 0 };
	for (size_t i = 0; i < COUNT_OF(stdio->outputs); i++) {
		drop_fd(&stdio->write_ends[i]);
		const int pipe = output_release(&stdio->outputs[i], deadline);
		if (pipe >= 0)
			pipes.fds[pipes.count++] = pipe;
	}
	if (pipes.count > 0)
		channel_send(job->channel, &(struct message){ .kind = MESSAGE_DRAIN }, &pipes,
		             &(struct error){ 0 });
	drop_fd(&job->channel);
}
