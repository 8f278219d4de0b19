#include "init/guest/relay_streams.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "spec/command.h"

enum { LONGEST_WAIT_MS = 32 };

void relay_streams_send(int link, enum frame_kind kind, uint64_t job, const void *bytes,
                        size_t size) {
	if (link_send(link, kind, job, bytes, size) < 0)
		_exit(EXIT_FAILURE);
}

void relay_streams_resize(const struct relay_streams *streams, const struct winsize *window) {
	ioctl(streams->pipes[STDOUT_FILENO], TIOCSWINSZ, window);
}

/* Input counts as read once it is in the pty. gVisor has no TIOCGPTPEER. */
static int open_terminal(struct relay_streams *streams, const struct start *start,
                         struct fd_list *fds) {
	const int master = streams->pipes[STDOUT_FILENO] =
		open("/dev/ptmx", O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
	char name[32];
	if (master < 0 || unlockpt(master) < 0 || ptsname_r(master, name, sizeof name) != 0 ||
	    (streams->pty_slave = open(name, O_RDWR | O_NOCTTY | O_CLOEXEC)) < 0 ||
	    (streams->pipes[STDIN_FILENO] = fcntl(master, F_DUPFD_CLOEXEC, 0)) < 0)
		return -1;
	tcsetattr(streams->pty_slave, TCSANOW, &start->modes);
	relay_streams_resize(streams, &start->window);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if ((fds->fds[fds->count++] = fcntl(streams->pty_slave, F_DUPFD_CLOEXEC, 0)) < 0)
			return -1;
	return 0;
}

int relay_streams_open(struct relay_streams *streams, int link, uint64_t job,
                       const struct start *start, struct fd_list *fds) {
	*streams = (struct relay_streams){ link, job, { -1, -1, -1 }, -1, -1, .wait_ms = -1 };
	if (start->flags & COMMAND_TERMINAL)
		return open_terminal(streams, start, fds);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		const int inner = fd == STDIN_FILENO ? 0 : 1;
		int ends[2];
		if (pipe2(ends, O_CLOEXEC) < 0)
			return -1;
		fds->fds[fds->count++] = ends[inner];
		streams->pipes[fd] = ends[!inner];
		if (fcntl(ends[!inner], F_SETFL, O_NONBLOCK) < 0 ||
		    (fd == STDIN_FILENO &&
		     (streams->input_reader = fcntl(ends[0], F_DUPFD_CLOEXEC, 0)) < 0))
			return -1;
	}
	return 0;
}

void relay_streams_close(struct relay_streams *streams) {
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		drop_fd(&streams->pipes[fd]);
	drop_fd(&streams->input_reader);
	drop_fd(&streams->pty_slave);
	buffer_free(&streams->input);
}

void relay_streams_prepare(const struct relay_streams *streams,
                           struct pollfd slots[RELAY_STREAM_SLOTS]) {
	const bool has_input = streams->offered < streams->input.size;
	slots[STDIN_FILENO] =
		(struct pollfd){ has_input ? streams->pipes[STDIN_FILENO] : -1, POLLOUT, 0 };
	for (int i = 0; i < 2; i++) {
		const bool has_room = streams->unacknowledged[i] < LINK_WINDOW;
		slots[STDOUT_FILENO + i] =
			(struct pollfd){ has_room ? streams->pipes[STDOUT_FILENO + i] : -1, POLLIN, 0 };
	}
}

static size_t count_unread(int pipe, size_t most) {
	int unread = 0;
	ioctl(pipe, FIONREAD, &unread);
	return MIN((size_t)unread, most);
}

static void acknowledge(struct relay_streams *streams) {
	const uint32_t taken =
		(uint32_t)(streams->offered - count_unread(streams->input_reader, streams->offered));
	if (streams->input.size > 0)
		relay_streams_send(streams->link, FRAME_TAKEN, streams->job, &taken, sizeof taken);
	buffer_cut(&streams->input, 0);
	streams->offered = 0;
}

/* Writes pending input to the stdin pipe. Returns true if all of it is written but some is still
 * unread. poll(2) cannot wait for a pipe to empty, so the caller must then retry on a timer. */
static bool move_input(struct relay_streams *streams) {
	const struct buffer *input = &streams->input;
	const size_t left = input->size - streams->offered;
	const ssize_t size =
		left > 0 ? write(streams->pipes[STDIN_FILENO], input->data + streams->offered, left) : 0;
	streams->offered += size > 0 ? (size_t)size : 0;
	if (input->size == 0 || streams->offered < input->size)
		return false;
	if (count_unread(streams->input_reader, streams->offered) == 0)
		acknowledge(streams);
	return input->size > 0;
}

/* Returns how many bytes it sent. */
static size_t move_output(struct relay_streams *streams, int index, size_t most) {
	char chunk[LINK_CHUNK];
	int *pipe = &streams->pipes[STDOUT_FILENO + index];
	const ssize_t size = read(*pipe, chunk, MIN(sizeof chunk, most));
	if (size == 0)
		drop_fd(pipe);
	if (size <= 0)
		return 0;
	relay_streams_send(streams->link, index == 0 ? FRAME_STDOUT : FRAME_STDERR, streams->job, chunk,
	                   (size_t)size);
	streams->unacknowledged[index] += (size_t)size;
	return (size_t)size;
}

void relay_streams_move(struct relay_streams *streams,
                        const struct pollfd slots[RELAY_STREAM_SLOTS]) {
	for (int i = 0; i < 2; i++)
		if (slots[STDOUT_FILENO + i].revents)
			move_output(streams, i, LINK_CHUNK);
	/* Back off while the program leaves its input unread. */
	streams->wait_ms =
		move_input(streams) ? MIN(MAX(2 * streams->wait_ms, 1), LONGEST_WAIT_MS) : -1;
}

void relay_streams_take(struct relay_streams *streams, const struct frame *frame) {
	struct output_progress progress[2];
	if (frame->kind == FRAME_INPUT && frame->bytes.size > 0)
		buffer_add(&streams->input, frame->bytes.data, frame->bytes.size);
	else if (frame->kind == FRAME_INPUT)
		drop_fd(&streams->pipes[STDIN_FILENO]);
	if (frame->kind != FRAME_WRITTEN || !link_unpack(&frame->bytes, progress, sizeof progress))
		return;
	for (int i = 0; i < 2; i++) {
		streams->unacknowledged[i] -= progress[i].written;
		if (progress[i].has_lost_reader)
			drop_fd(&streams->pipes[STDOUT_FILENO + i]);
	}
}

/* A background process may go on writing, so the amount is fixed first. A pty does not count all
 * that it holds. */
void relay_streams_flush(struct relay_streams *streams) {
	for (int i = 0; i < 2; i++) {
		size_t left = streams->pty_slave >= 0
		                  ? LINK_WINDOW
		                  : count_unread(streams->pipes[STDOUT_FILENO + i], LINK_PIPE_MAX);
		for (size_t sent = 1; left > 0 && sent > 0; left -= sent)
			sent = move_output(streams, i, left);
	}
	acknowledge(streams);
}
