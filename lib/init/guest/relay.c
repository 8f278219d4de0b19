#include "init/guest/relay.h"

#include <pthread.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/io/file.h"
#include "init/guest/boot.h"
#include "init/guest/relay_streams.h"

#define COUNT_INTERVAL SECOND
#define CAPS_INTERVAL (100 * MILLISECOND)

enum slot { SLOT_LINK, SLOT_CHANNEL, SLOT_OBSERVER, SLOT_JOBS = SLOT_OBSERVER + OBSERVER_SLOTS };
enum { SLOT_REPORT = RELAY_STREAM_SLOTS, SLOTS_PER_JOB };

struct job {
	int channel;                 /* in a session, the command's own socket; otherwise -1 */
	struct boot_counters before; /* zero outside a session, where they count the whole run */
	struct relay_streams streams;
};

static struct {
	int link, channel;
	bool is_session, is_machine, shares_kernel;
	struct observer observer;
	struct buffer command; /* for the next EXEC */
	struct job *jobs;
	size_t count;
	int64_t next_count; /* of the processes; INT64_MAX while there are none */
	int64_t next_caps;  /* when to look at the caps again */
	struct guest_caps told_caps;
} relay;

static struct boot_counters read_counters(void) {
	return relay.is_machine ? boot_read_counters()
	                        : (struct boot_counters){ .refused_forks = relay.observer.full_tables };
}

static struct guest_caps read_caps(const struct job *job) {
	const struct boot_counters now = read_counters();
	struct guest_caps caps = relay.is_machine ? boot_read_usage() : (struct guest_caps){ 0 };
	caps.memory = now.memory_kills > job->before.memory_kills;
	caps.pids = now.refused_forks > job->before.refused_forks;
	return caps;
}

/* Outside a session, a timeout kills the guest before it can report the command's end. */
static void tell_caps(void) {
	const struct guest_caps caps = read_caps(relay.jobs), *told = &relay.told_caps;
	if (caps.pids != told->pids || caps.disk != told->disk || caps.inodes != told->inodes ||
	    caps.memory_peak != told->memory_peak)
		relay_streams_send(relay.link, FRAME_MESSAGE, 0,
		                   &(struct message){ MESSAGE_CAPS, .caps = caps }, sizeof(struct message));
	relay.told_caps = caps;
	relay.next_caps = clock_now() + CAPS_INTERVAL;
}

static bool watches_caps(void) {
	return !relay.is_session && !relay.shares_kernel && relay.count > 0;
}

static void remove_job(struct job *job) {
	relay_streams_close(&job->streams);
	drop_fd(&job->channel);
	*job = relay.jobs[--relay.count];
}

static void count_processes(void) {
	auto_closedir DIR *proc = file_open_folder(AT_FDCWD, "/proc");
	uint32_t count = 0;
	for (const struct dirent *entry; proc && (entry = file_next_entry(proc));)
		count += strtol(entry->d_name, NULL, 10) > 1;
	relay_streams_send(relay.link, FRAME_PROCESSES, 0, &count, sizeof count);
	relay.next_count = count + relay.count > 0 ? clock_now() + COUNT_INTERVAL : INT64_MAX;
}

/* Init discards what background processes write from here on. */
static void hand_over_output(struct job *job) {
	auto_fd_list struct fd_list pipes = { 0 };
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		if (job->streams.pipes[fd] >= 0)
			pipes.fds[pipes.count++] = take_fd(&job->streams.pipes[fd]);
	channel_send(job->channel, &(struct message){ .kind = MESSAGE_DRAIN }, &pipes,
	             &(struct error){ 0 });
}

/* The program's output is sent first, so that it arrives before the report. */
static void report(struct job *job, struct message *message) {
	relay_streams_flush(&job->streams);
	observer_flush(&relay.observer, relay.link);
	if (message->kind == MESSAGE_EXITED)
		message->ending.guest = read_caps(job);
	if (relay.is_session) {
		hand_over_output(job);
		count_processes();
	}
	relay_streams_send(relay.link, FRAME_MESSAGE, job->streams.job, message, sizeof *message);
	if (message->kind != MESSAGE_STOPPED)
		remove_job(job);
}

/* On the host's kernel the supervisor can serve the listener, and so need not trust the guest. */
static void take_listener(struct fd_list *listener) {
	if (!relay.shares_kernel)
		relay.observer.listener = take_fd(&listener->fds[0]);
	else if (link_send_fd(relay.link, listener->fds[0]) < 0)
		_exit(EXIT_FAILURE);
}

/* `job` is NULL for a message that is about no command. */
static void handle_init(int channel, struct job *job) {
	auto_fd_list struct fd_list fds = { .fds = { -1 } };
	struct message message;
	if (fd_list_receive(channel, &message, sizeof message, &fds) < 0)
		_exit(EXIT_FAILURE);
	if (job)
		report(job, &message);
	else
		relay_streams_send(relay.link, FRAME_MESSAGE, 0, &message, sizeof message);
	if (message.kind == MESSAGE_READY)
		take_listener(&fds);
}

static int open_channel(struct job *job, struct fd_list *fds) {
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return -1;
	job->channel = ends[0];
	fds->fds[fds->count++] = ends[1];
	return 0;
}

static void start_job(uint64_t number, const struct message *exec) {
	auto_fd_list struct fd_list fds = {
		{ file_open_holding(relay.command.data, relay.command.size) }, 1
	};
	relay.jobs = xrealloc(relay.jobs, relay.count + 1, sizeof *relay.jobs);
	struct job *job = &relay.jobs[relay.count++];
	*job = (struct job){ .channel = -1 };
	if (relay.is_session) {
		job->before = read_counters();
		relay.next_count = MIN(relay.next_count, clock_now() + COUNT_INTERVAL);
	}
	relay.next_caps = clock_now() + CAPS_INTERVAL;
	if (relay_streams_open(&job->streams, relay.link, number, &exec->start, &fds) < 0 ||
	    (relay.is_session && open_channel(job, &fds) < 0) ||
	    fd_list_send(relay.channel, exec, sizeof *exec, &fds) < 0) {
		struct message failure = { .kind = MESSAGE_FAILED };
		error_host(&failure.failure.error, "make the command's pipes in the guest");
		report(job, &failure);
	}
}

static void handle_frame(struct job *job, const struct frame *frame) {
	struct message message;
	if (frame->kind == FRAME_HANG_UP)
		remove_job(job);
	else if (frame->kind != FRAME_MESSAGE || !link_unpack(&frame->bytes, &message, sizeof message))
		relay_streams_take(&job->streams, frame);
	else if (message.kind == MESSAGE_RESIZE)
		relay_streams_resize(&job->streams, &message.window);
	else
		fd_list_send(relay.is_session ? job->channel : relay.channel, &message, sizeof message,
		             NULL);
}

static void handle_link(void) {
	struct frame frame = { 0 };
	struct message message;
	if (link_receive(relay.link, &frame, SIZE_MAX) < 0)
		_exit(EXIT_FAILURE);
	if (frame.kind == FRAME_COMMAND) {
		buffer_free(&relay.command);
		relay.command = frame.bytes;
		return;
	}
	if (frame.kind == FRAME_MESSAGE && link_unpack(&frame.bytes, &message, sizeof message) &&
	    message.kind == MESSAGE_EXEC)
		start_job(frame.job, &message);
	else
		for (size_t i = relay.count; i-- > 0;)
			if (relay.jobs[i].streams.job == frame.job)
				handle_frame(&relay.jobs[i], &frame);
	buffer_free(&frame.bytes);
}

static void wait_for_events(struct pollfd *slots) {
	int64_t wake = watches_caps() ? relay.next_caps : relay.next_count;
	observer_prepare(&relay.observer, slots + SLOT_OBSERVER);
	slots[SLOT_LINK] = (struct pollfd){ relay.link, POLLIN, 0 };
	slots[SLOT_CHANNEL] = (struct pollfd){ relay.channel, POLLIN, 0 };
	for (size_t i = 0; i < relay.count; i++) {
		const struct job *job = &relay.jobs[i];
		struct pollfd *own = slots + SLOT_JOBS + i * SLOTS_PER_JOB;
		relay_streams_prepare(&job->streams, own);
		own[SLOT_REPORT] = (struct pollfd){ job->channel, POLLIN, 0 };
		if (job->streams.wait_ms >= 0)
			wake = MIN(wake, clock_now() + job->streams.wait_ms * MILLISECOND);
	}
	const struct timespec left = clock_until(wake);
	ppoll(slots, SLOT_JOBS + relay.count * SLOTS_PER_JOB, wake == INT64_MAX ? NULL : &left, NULL);
}

static void *run_relay(void *unused) {
	for (;;) {
		auto_free struct pollfd *slots =
			xrealloc(NULL, SLOT_JOBS + relay.count * SLOTS_PER_JOB, sizeof *slots);
		wait_for_events(slots);
		observer_serve(&relay.observer, relay.link, slots + SLOT_OBSERVER);
		for (size_t i = relay.count; i-- > 0;) {
			const struct pollfd *own = slots + SLOT_JOBS + i * SLOTS_PER_JOB;
			relay_streams_move(&relay.jobs[i].streams, own);
			if (own[SLOT_REPORT].revents)
				handle_init(relay.jobs[i].channel, &relay.jobs[i]);
		}
		if (slots[SLOT_CHANNEL].revents)
			handle_init(relay.channel, !relay.is_session && relay.count > 0 ? relay.jobs : NULL);
		if (slots[SLOT_LINK].revents)
			handle_link();
		if (clock_now() >= relay.next_count)
			count_processes();
		if (watches_caps() && clock_now() >= relay.next_caps)
			tell_caps();
	}
	return unused;
}

int relay_start(const struct guest *guest, struct error *err) {
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return error_host(err, "make the guest's channel");
	relay.link = guest->link;
	relay.observer = guest->observer;
	relay.channel = ends[0];
	relay.is_session = guest->setup.is_session;
	relay.is_machine = guest_is_machine(guest);
	relay.shares_kernel = guest->kind == KIND_CONTAINER;
	relay.next_count = INT64_MAX;
	sigset_t all;
	pthread_t thread;
	/* The thread inherits a mask that blocks every signal. commands_watch_children unblocks them in
	 * the main thread. */
	sigfillset(&all);
	if (sigprocmask(SIG_SETMASK, &all, NULL) < 0 ||
	    (errno = pthread_create(&thread, NULL, run_relay, NULL)) != 0)
		return error_host(err, "start the guest's relay");
	return ends[1];
}
