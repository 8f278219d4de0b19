#include "sandbox/io/input.h"

#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/io/stream.h"
#include "spec/secret_values.h"

enum { PEEK_SIZE = 4096, PIPE_SIZE = 65536, WINDOW_SIZE = 2 * PIPE_SIZE + SECRET_MAX };

void input_start(struct input *input) {
	*input = (struct input){
		.source = -1,
		.pipe = { -1, -1 },
		.rewindable = -1,
		.window = xrealloc(NULL, WINDOW_SIZE, 1),
	};
	hasher_start(&input->delivered);
}

static void close_if_done(struct input *input) {
	if (input->is_connected && input->source < 0 && input->sent == input->size)
		drop_fd(&input->pipe[1]);
}

void input_connect(struct input *input, int source, const struct network *network) {
	struct stat info = { 0 };
	/* nohup leaves a descriptor that cannot be read. */
	if (source >= 0 &&
	    (fstat(source, &info) < 0 || (fcntl(source, F_GETFL) & O_ACCMODE) == O_WRONLY))
		source = -1;
	input->is_connected = true;
	input->network = network;
	input->source = source;
	input->type = info.st_mode & S_IFMT;
	input->is_peeking = S_ISFIFO(info.st_mode) || S_ISSOCK(info.st_mode);
	input->rewindable = S_ISREG(info.st_mode) ? source : -1;
	close_if_done(input);
}

int input_open_pipe(struct input *input, struct error *err) {
	/* A one-page pipe polls as writable only when it is empty, which shows when the program has
	 * read all the peeked bytes. */
	if (pipe2(input->pipe, O_CLOEXEC) < 0 || fcntl(input->pipe[1], F_SETFL, O_NONBLOCK) < 0 ||
	    (input->is_peeking && fcntl(input->pipe[1], F_SETPIPE_SZ, PEEK_SIZE) < 0))
		return error_host(err, "make a pipe for standard input");
	close_if_done(input);
	return 0;
}

static bool waits_for_program(const struct input *input) {
	return input->sent < input->size || (input->is_peeking && input->size > 0);
}

struct pollfd input_interest(const struct input *input) {
	if (waits_for_program(input))
		return (struct pollfd){ .fd = input->pipe[1], .events = POLLOUT };
	return (struct pollfd){ .fd = input->source, .events = POLLIN };
}

static ssize_t peek(const struct input *input) {
	if (S_ISSOCK(input->type))
		return recv(input->source, input->window, PEEK_SIZE, MSG_PEEK | MSG_DONTWAIT);
	int copy[2];
	if (pipe2(copy, O_CLOEXEC | O_NONBLOCK) < 0)
		return -1;
	ssize_t size = tee(input->source, copy[1], PEEK_SIZE, SPLICE_F_NONBLOCK);
	if (size > 0)
		size = read(copy[0], input->window, PEEK_SIZE);
	drop_fd(&copy[0]);
	drop_fd(&copy[1]);
	return size;
}

static void deliver(struct input *input, size_t count) {
	hasher_add(&input->delivered, input->window, count);
	if (input->is_peeking && count > 0)
		stream_read(input->source, input->window, count); /* Consume the peeked bytes. */
	memmove(input->window, input->window + count, input->size + input->withheld - count);
	input->sent -= count;
	input->size -= count;
}

/* The program can write to its own input, so the kernel's count may exceed what was sent. */
static size_t count_taken(const struct input *input) {
	int unread = 0;
	ioctl(input->pipe[0], FIONREAD, &unread);
	return input->sent - MIN((size_t)unread, input->sent);
}

/* read(2) on a terminal fails with EIO during a hang-up, and returns EOF only afterwards. */
static bool is_peer_gone(const struct input *input, int errnum) {
	return errnum == ECONNRESET || (errnum == EIO && S_ISCHR(input->type));
}

static void stop_peeking(struct input *input) {
	input->is_peeking = false;
	fcntl(input->pipe[1], F_SETPIPE_SZ, PIPE_SIZE); /* A small pipe is only slower. */
}

/* Accepts `count` new bytes for sending, up to the first byte that starts, or may start, a secret's
 * value. */
static void admit(struct input *input, size_t count) {
	const size_t unread = input->withheld + count;
	const size_t clear =
		secrets_find(input->network, input->window + input->size, unread, &input->found_secret);
	input->size += clear;
	input->withheld =
		/* Peeked bytes are still in the source, so they need not be kept here. */
		input->is_peeking ? 0 : unread - clear;
	if (input->found_secret) {
		input->source = -1;
		input->is_peeking = false;
	} else if (input->is_peeking && clear == 0) {
		stop_peeking(input);
	}
}

static void refill(struct input *input) {
	/* Keep at most PIPE_SIZE sent bytes in the window. More can be unread only if the program has
	 * enlarged its pipe. */
	deliver(input, MAX(count_taken(input), input->sent - MIN(input->sent, PIPE_SIZE)));
	const ssize_t size =
		input->is_peeking
			? peek(input)
			: stream_read(input->source, input->window + input->size + input->withheld, PIPE_SIZE);
	if (size > 0) {
		admit(input, (size_t)size);
	} else if (size == 0 || (errno != EAGAIN && errno != EINTR)) {
		input->failed_for = size == 0 || is_peer_gone(input, errno) ? 0 : errno;
		input->source = -1;
		input->size += input->withheld;
		input->withheld = 0;
	}
}

void input_move(struct input *input) {
	if (input->is_peeking && input->size > 0 && input->sent == input->size) {
		stream_read(input->source, input->window, input->size);
		stop_peeking(input);
		return;
	}
	if (input->sent == input->size)
		refill(input);
	if (input->sent < input->size) {
		const ssize_t written =
			write(input->pipe[1], input->window + input->sent, input->size - input->sent);
		input->sent += written > 0 ? (size_t)written : 0;
	}
	close_if_done(input);
}

struct digest input_finish(struct input *input) {
	deliver(input, count_taken(input));
	if (input->rewindable >= 0 && input->size + input->withheld > 0)
		lseek(input->rewindable, -(off_t)(input->size + input->withheld), SEEK_CUR);
	drop_fd(&input->pipe[0]);
	drop_fd(&input->pipe[1]);
	free(input->window);
	input->window = NULL;
	return hasher_finish(&input->delivered);
}
