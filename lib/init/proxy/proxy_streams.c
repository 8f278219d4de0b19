#include "init/proxy/proxy_streams.h"

#include <fcntl.h>

enum { BACKLOG_MAX = LINK_WINDOW + LINK_CHUNK + LINK_PIPE_MAX };

void proxy_streams_open(struct proxy_streams *streams, uint64_t job, struct buffer *queue,
                        int stdio[3]) {
	*streams = (struct proxy_streams){ job, queue, .input = take_fd(&stdio[STDIN_FILENO]) };
	for (int i = 0; i < 2; i++) {
		streams->outputs[i].pipe = take_fd(&stdio[STDOUT_FILENO + i]);
		fcntl(streams->outputs[i].pipe, F_SETFL, O_NONBLOCK); /* Nobody else writes to it. */
	}
}

void proxy_streams_close(struct proxy_streams *streams) {
	drop_fd(&streams->input);
	for (int i = 0; i < 2; i++) {
		drop_fd(&streams->outputs[i].pipe);
		buffer_free(&streams->outputs[i].waiting);
	}
}

/* Nothing is added to a long queue, so a guest that stops reading cannot make it grow. */
void proxy_streams_prepare(struct proxy_streams *streams, struct pollfd slots[PROXY_STREAM_SLOTS]) {
	const bool has_room = streams->queue->size < LINK_CHUNK;
	if (has_room && streams->has_progress) {
		link_add(streams->queue, FRAME_WRITTEN, streams->job, streams->progress,
		         sizeof streams->progress);
		streams->progress[0].written = streams->progress[1].written = 0;
		streams->has_progress = false;
	}
	const bool wants_input = has_room && streams->has_input && streams->offered == 0;
	slots[STDIN_FILENO] = (struct pollfd){ wants_input ? streams->input : -1, POLLIN, 0 };
	for (int i = 0; i < 2; i++) {
		const struct proxy_output *output = &streams->outputs[i];
		slots[STDOUT_FILENO + i] =
			(struct pollfd){ output->waiting.size > 0 ? output->pipe : -1, POLLOUT, 0 };
	}
}

/* Input stays in the pipe until the guest says that the program has read it. The caller's count of
 * unread bytes is then right. */
static void offer_input(struct proxy_streams *streams) {
	static int peek[2] = { -1, -1 };
	char chunk[LINK_CHUNK];
	if (peek[0] < 0 && pipe2(peek, O_CLOEXEC) < 0)
		return;
	ssize_t size = tee(streams->input, peek[1], sizeof chunk, SPLICE_F_NONBLOCK);
	if (size < 0)
		return;
	size = size > 0 ? read(peek[0], chunk, sizeof chunk) : 0;
	streams->has_input = size > 0;
	streams->offered = size > 0 ? (size_t)size : 0;
	link_add(streams->queue, FRAME_INPUT, streams->job, chunk, streams->offered);
}

static bool take_input(struct proxy_streams *streams, const struct buffer *bytes) {
	char chunk[LINK_CHUNK];
	uint32_t taken;
	if (!link_unpack(bytes, &taken, sizeof taken) || streams->offered == 0 ||
	    taken > streams->offered)
		return false;
	streams->offered = 0;
	return read(streams->input, chunk, taken) == (ssize_t)taken;
}

/* Returns whether nothing is left waiting. */
static bool write_output(struct proxy_streams *streams, int index) {
	struct proxy_output *output = &streams->outputs[index];
	if (output->waiting.size == 0)
		return true;
	const ssize_t size = write(output->pipe, output->waiting.data, output->waiting.size);
	if (size < 0 && errno == EAGAIN)
		return false;
	if (size < 0) {
		drop_fd(&output->pipe);
		streams->progress[index].has_lost_reader = true;
	}
	const size_t done = size < 0 ? output->waiting.size : (size_t)size;
	buffer_drop_start(&output->waiting, done);
	streams->progress[index].written += (uint32_t)done;
	/* Each frame costs the guest several system calls, so small writes are acknowledged together.
	 */
	streams->has_progress |= size < 0 || streams->progress[index].written >= LINK_CHUNK;
	return output->waiting.size == 0;
}

void proxy_streams_move(struct proxy_streams *streams,
                        const struct pollfd slots[PROXY_STREAM_SLOTS]) {
	if (slots[STDIN_FILENO].revents)
		offer_input(streams);
	for (int i = 0; i < 2; i++)
		if (slots[STDOUT_FILENO + i].revents)
			write_output(streams, i);
}

bool proxy_streams_take(struct proxy_streams *streams, const struct frame *frame) {
	if (frame->kind != FRAME_STDOUT && frame->kind != FRAME_STDERR)
		return frame->kind == FRAME_TAKEN && take_input(streams, &frame->bytes);
	const int index = frame->kind == FRAME_STDERR;
	struct buffer *waiting = &streams->outputs[index].waiting;
	if (waiting->size + frame->bytes.size > BACKLOG_MAX)
		return false;
	buffer_add(waiting, frame->bytes.data, frame->bytes.size);
	write_output(streams, index);
	return true;
}

/* A full pipe is enlarged, so that a slow reader does not delay the news of the command's end. */
bool proxy_streams_flush(struct proxy_streams *streams) {
	bool is_done = true;
	for (int i = 0; i < 2; i++) {
		if (!write_output(streams, i))
			fcntl(streams->outputs[i].pipe, F_SETPIPE_SZ, LINK_PIPE_MAX);
		is_done &= write_output(streams, i);
	}
	return is_done;
}
