#include "init/proxy/proxy.h"

#include <sys/socket.h>

#include "base/clock.h"
#include "base/io/file.h"
#include "init/guest/report.h"
#include "spec/command.h"

enum slot { SLOT_CHANNEL, SLOT_LINK, SLOT_CONSOLE, SLOT_JOBS };
enum { SLOT_CALLER = PROXY_STREAM_SLOTS, SLOTS_PER_JOB };

void proxy_send(struct guest_proxy *proxy, struct proxy_job *job, struct message message) {
	if (message.kind == MESSAGE_EXEC || message.kind == MESSAGE_CONTINUE) {
		job->start = message.start;
		job->is_running = true;
		job->streams.has_input = !(job->start.flags & (COMMAND_NO_STDIN | COMMAND_MAY_STOP));
		message.start.deadline = INT64_MAX; /* The guest has a clock of its own. */
	}
	link_add(&proxy->queue, FRAME_MESSAGE, job->streams.job, &message, sizeof message);
}

int proxy_exec(struct guest_proxy *proxy, const struct message *exec, struct fd_list *fds,
               struct error *err) {
	auto_buffer struct buffer command = { 0 };
	if (fds->count < EXEC_FD_COUNT)
		return error_set(err, ERROR_HOST, "the supervisor broke its protocol");
	if (file_read_all(fds->fds[EXEC_COMMAND], SIZE_MAX, &command) < 0)
		return error_host(err, "start the program in the guest");
	proxy->jobs = xrealloc(proxy->jobs, proxy->count + 1, sizeof *proxy->jobs);
	struct proxy_job *job = &proxy->jobs[proxy->count++];
	*job =
		(struct proxy_job){ .channel = fds->count > EXEC_JOB ? take_fd(&fds->fds[EXEC_JOB]) : -1 };
	proxy_streams_open(&job->streams, ++proxy->last_job, &proxy->queue, &fds->fds[EXEC_STDIO]);
	link_add(&proxy->queue, FRAME_COMMAND, job->streams.job, command.data, command.size);
	proxy_send(proxy, job, *exec);
	return 0;
}

void proxy_remove(struct guest_proxy *proxy, struct proxy_job *job) {
	if (job->is_running)
		link_add(&proxy->queue, FRAME_HANG_UP, job->streams.job, NULL, 0);
	proxy_streams_close(&job->streams);
	drop_fd(&job->channel);
	*job = proxy->jobs[--proxy->count];
}

static void keep_own_caps(const struct guest_proxy *proxy, struct guest_caps *caps) {
	if (!proxy->is_machine)
		*caps = (struct guest_caps){ .pids = proxy->takes_observations && caps->pids };
}

static bool take_report(const struct guest_proxy *proxy, struct proxy_job *job,
                        const struct buffer *bytes) {
	const struct message *report = &job->report;
	if (!job->is_running || !report_read(bytes, &job->report) || report->kind == MESSAGE_READY ||
	    message_is_observation(report) ||
	    (report->kind == MESSAGE_STOPPED && !(job->start.flags & COMMAND_MAY_STOP)))
		return false;
	if (report->kind == MESSAGE_EXITED)
		keep_own_caps(proxy, &job->report.ending.guest);
	job->is_running = job->streams.has_input = false;
	job->has_report = true;
	return true;
}

/* Outside a session the supervisor reads the channel only while a command runs. The send blocks, so
 * a flood slows the guest down to the rate at which the supervisor records it. */
static bool take_observation(const struct guest_proxy *proxy, const struct buffer *bytes) {
	struct message message;
	if (!report_read(bytes, &message) || !message_is_observation(&message))
		return false;
	if (message.kind == MESSAGE_CAPS)
		keep_own_caps(proxy, &message.caps);
	if (proxy->is_session ? message.kind != MESSAGE_CAPS
	                      : proxy->count > 0 && proxy->jobs->is_running)
		channel_send(proxy->channel, &message, NULL, &(struct error){ 0 });
	return true;
}

static bool take_frame(struct guest_proxy *proxy, const struct frame *frame) {
	if (frame->kind == FRAME_PROCESSES)
		return link_unpack(&frame->bytes, &proxy->processes, sizeof proxy->processes);
	if (frame->kind == FRAME_MESSAGE && frame->job == 0)
		return proxy->takes_observations && take_observation(proxy, &frame->bytes);
	for (struct proxy_job *job = proxy->jobs; job < proxy->jobs + proxy->count; job++)
		if (job->streams.job == frame->job)
			return frame->kind == FRAME_MESSAGE ? take_report(proxy, job, &frame->bytes)
			                                    : proxy_streams_take(&job->streams, frame);
	return frame->job > 0 && frame->job <= proxy->last_job;
}

static int refuse_ended(struct error *err) {
	error_set(err, ERROR_HOST, "the guest ended before its program did");
	err->errnum = EPIPE;
	return error_hint(err, "the program may have crashed the guest's kernel or killed its init");
}

static int read_link(struct guest_proxy *proxy, struct error *err) {
	char chunk[2 * LINK_CHUNK];
	const ssize_t size = recv(proxy->link, chunk, sizeof chunk, MSG_DONTWAIT);
	if (size <= 0)
		return size < 0 && errno == EAGAIN ? 0 : refuse_ended(err);
	buffer_add(&proxy->received, chunk, (size_t)size);
	struct frame frame;
	size_t at = 0;
	for (int found; (found = link_take(&proxy->received, &at, &frame)) != 0;)
		if (found < 0 || !take_frame(proxy, &frame))
			return error_set(err, ERROR_HOST, "the guest broke its protocol");
	buffer_drop_start(&proxy->received, at);
	return 0;
}

/* If the link is broken, the next read says so. */
static void write_link(struct guest_proxy *proxy) {
	struct buffer *queue = &proxy->queue;
	const ssize_t size = send(proxy->link, queue->data, queue->size, MSG_DONTWAIT | MSG_NOSIGNAL);
	if (size >= 0 || errno != EAGAIN)
		buffer_drop_start(queue, size < 0 ? queue->size : (size_t)size);
}

static void prepare_slots(struct guest_proxy *proxy, struct pollfd *slots) {
	for (size_t i = 0; i < proxy->count; i++) {
		struct pollfd *own = slots + SLOT_JOBS + i * SLOTS_PER_JOB;
		proxy_streams_prepare(&proxy->jobs[i].streams, own);
		own[SLOT_CALLER] = (struct pollfd){ proxy->jobs[i].channel, POLLIN, 0 };
	}
	slots[SLOT_CHANNEL] = (struct pollfd){ proxy->channel, POLLIN, 0 };
	slots[SLOT_LINK] =
		(struct pollfd){ proxy->link, proxy->queue.size > 0 ? POLLIN | POLLOUT : POLLIN, 0 };
	slots[SLOT_CONSOLE] = (struct pollfd){ proxy->console.pipe, POLLIN, 0 };
}

int proxy_poll(struct guest_proxy *proxy, int64_t wake, struct error *err) {
	const size_t count = SLOT_JOBS + proxy->count * SLOTS_PER_JOB;
	auto_free struct pollfd *slots = xrealloc(NULL, count, sizeof *slots);
	const struct timespec left = clock_until(wake);
	prepare_slots(proxy, slots);
	if (ppoll(slots, count, wake == INT64_MAX ? NULL : &left, NULL) < 0 && errno != EINTR)
		return error_host(err, "wait for the guest");
	proxy->has_message = slots[SLOT_CHANNEL].revents != 0;
	for (size_t i = 0; i < proxy->count; i++) {
		const struct pollfd *own = slots + SLOT_JOBS + i * SLOTS_PER_JOB;
		proxy_streams_move(&proxy->jobs[i].streams, own);
		proxy->jobs[i].has_message = own[SLOT_CALLER].revents != 0;
	}
	if (slots[SLOT_CONSOLE].revents)
		console_read(&proxy->console);
	if (slots[SLOT_LINK].revents & POLLOUT)
		write_link(proxy);
	return slots[SLOT_LINK].revents & ~POLLOUT ? read_link(proxy, err) : 0;
}
