#include "sandbox/io/output.h"

#include <stdbool.h>
#include <sys/ioctl.h>

#include "base/io/stream.h"

enum { CHUNK_SIZE = 65536 }; /* A whole pipe. */

void output_start(struct output *output, int sink, size_t limit) {
	*output = (struct output){ .pipe = -1, .sink = sink, .chunk = xrealloc(NULL, CHUNK_SIZE, 1) };
	capture_start(&output->capture, limit);
}

static bool has_unsent(const struct output *output) {
	return output->sink >= 0 && output->sent < output->size;
}

struct pollfd output_interest(const struct output *output) {
	if (has_unsent(output))
		return (struct pollfd){ .fd = output->sink, .events = POLLOUT };
	return (struct pollfd){ .fd = output->pipe, .events = POLLIN };
}

static bool take_chunk(struct output *output) {
	const ssize_t size = output->pipe < 0 ? 0 : read(output->pipe, output->chunk, CHUNK_SIZE);
	if (size == 0)
		drop_fd(&output->pipe);
	if (size <= 0)
		return false;
	capture_add(&output->capture, output->chunk, (size_t)size);
	if (output->comparison)
		compare_add(output->comparison, output->chunk, (size_t)size);
	output->sent = 0;
	output->size = (size_t)size;
	return true;
}

/* EPIPE is not an error of the run: closing the pipe gives the program SIGPIPE, as in any
 * pipeline. */
static void give_up_on_sink(struct output *output) {
	if (errno == EPIPE)
		drop_fd(&output->pipe);
	else
		output->lost_for = errno;
	output->sink = -1;
}

void output_move(struct output *output) {
	if (!has_unsent(output))
		take_chunk(output);
	if (!has_unsent(output))
		return;
	const ssize_t written =
		stream_write(output->sink, output->chunk + output->sent, output->size - output->sent);
	if (written >= 0)
		output->sent += (size_t)written;
	else if (errno != EAGAIN)
		give_up_on_sink(output);
}

static void flush(struct output *output, int64_t deadline) {
	if (has_unsent(output) && stream_write_all(output->sink, output->chunk + output->sent,
	                                           output->size - output->sent, deadline) < 0)
		give_up_on_sink(output);
	output->sent = output->size;
}

/* A pty counts only its first 4K, so this reads a chunk more than the count says. */
static void take_waiting(struct output *output, int64_t deadline) {
	int waiting = 0;
	ioctl(output->pipe, FIONREAD, &waiting);
	flush(output, deadline);
	for (int64_t left = (int64_t)waiting + CHUNK_SIZE; left > 0 && take_chunk(output);) {
		left -= (int64_t)output->size;
		flush(output, deadline);
	}
}

int output_release(struct output *output, int64_t deadline) {
	take_waiting(output, deadline);
	return take_fd(&output->pipe);
}

void output_snapshot(struct output *output, int64_t deadline, struct stream_record *record) {
	take_waiting(output, deadline);
	struct capture copy = output->capture;
	copy.head = copy.ring = (struct buffer){ 0 };
	buffer_add(&copy.head, buffer_text(&output->capture.head), output->capture.head.size);
	buffer_add(&copy.ring, buffer_text(&output->capture.ring), output->capture.ring.size);
	capture_finish(&copy, record);
}

void output_finish(struct output *output, int64_t deadline, struct stream_record *record) {
	do
		flush(output, deadline);
	while (take_chunk(output));
	drop_fd(&output->pipe);
	free(output->chunk);
	output->chunk = NULL;
	capture_finish(&output->capture, record);
}
