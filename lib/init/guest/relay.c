#include "init/guest/relay.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "base/io/file.h"
#include "init/guest/link.h"
#include "spec/protocol.h"

enum slot { SLOT_STDIN, SLOT_STDOUT, SLOT_STDERR, SLOT_LINK, SLOT_CHANNEL, SLOT_COUNT };
enum { LONGEST_WAIT_MS = 32 };

static struct {
	int fds[SLOT_COUNT];
	struct fd_list command;
	struct buffer input; /* the chunk that has yet to be acknowledged */
	size_t offered;      /* how many of its bytes have been written to the stdin pipe */
} relay;

/* Exits silently if the link is broken: the outer init notices, and reports the failure. */
static void send_frame(enum frame_kind kind, const void *bytes, size_t size) {
	if (link_send(relay.fds[SLOT_LINK], kind, bytes, size) < 0)
		_exit(EXIT_FAILURE);
}

static size_t count_unread(void) {
	int unread = 0;
	ioctl(STDIN_FILENO, FIONREAD, &unread);
	return MIN((size_t)unread, relay.offered);
}

static void acknowledge(void) {
	const uint32_t taken = (uint32_t)(relay.offered - count_unread());
	if (relay.input.size > 0)
		send_frame(FRAME_TAKEN, &taken, sizeof taken);
	buffer_cut(&relay.input, 0);
	relay.offered = 0;
}

/* Writes pending input to the stdin pipe. Returns true if all of it is written but some is still
 * unread. poll(2) cannot wait for a pipe to empty, so the caller must then retry on a timer. */
static bool move_input(void) {
	const size_t left = relay.input.size - relay.offered;
	const ssize_t size =
		left > 0 ? write(relay.fds[SLOT_STDIN], relay.input.data + relay.offered, left) : 0;
	relay.offered += size > 0 ? (size_t)size : 0;
	if (relay.input.size == 0 || relay.offered < relay.input.size)
		return false;
	if (count_unread() == 0)
		acknowledge();
	return relay.input.size > 0;
}

static bool move_output(enum slot slot) {
	char chunk[LINK_CHUNK];
	const ssize_t size = read(relay.fds[slot], chunk, sizeof chunk);
	if (size > 0)
		send_frame(slot == SLOT_STDOUT ? FRAME_STDOUT : FRAME_STDERR, chunk, (size_t)size);
	return size > 0;
}

/* Forwards one of init's messages. The program's output is drained first, so that it arrives before
 * the message. */
static void handle_init(void) {
	struct message message;
	if (fd_list_receive(relay.fds[SLOT_CHANNEL], &message, sizeof message, NULL) < 0)
		_exit(EXIT_FAILURE);
	while (move_output(SLOT_STDOUT) || move_output(SLOT_STDERR))
		;
	if (message.kind == MESSAGE_EXITED)
		acknowledge();
	send_frame(FRAME_MESSAGE, &message, sizeof message);
}

static void handle_link(void) {
	auto_buffer struct buffer bytes = { 0 };
	enum frame_kind kind;
	uint32_t unwanted;
	if (link_receive(relay.fds[SLOT_LINK], &kind, &bytes, SIZE_MAX) < 0)
		_exit(EXIT_FAILURE);
	if (kind == FRAME_COMMAND) {
		relay.command = (struct fd_list){ { file_open_holding(bytes.data, bytes.size) }, 1 };
	} else if (kind == FRAME_MESSAGE) {
		if (fd_list_send(relay.fds[SLOT_CHANNEL], bytes.data, bytes.size, &relay.command) < 0)
			_exit(EXIT_FAILURE);
		fd_list_close(&relay.command);
	} else if (kind == FRAME_INPUT && bytes.size > 0) {
		buffer_add(&relay.input, bytes.data, bytes.size);
	} else if (kind == FRAME_INPUT) {
		drop_fd(&relay.fds[SLOT_STDIN]);
	} else if (link_unpack(&bytes, &unwanted, sizeof unwanted)) {
		drop_fd(&relay.fds[unwanted == FRAME_STDOUT ? SLOT_STDOUT : SLOT_STDERR]);
	}
}

static void *run_relay(void *unused) {
	for (int wait_ms = -1;;) {
		struct pollfd slots[SLOT_COUNT];
		for (int i = 0; i < SLOT_COUNT; i++)
			slots[i] = (struct pollfd){ relay.fds[i], POLLIN, 0 };
		slots[SLOT_STDIN] =
			(struct pollfd){ relay.offered < relay.input.size ? relay.fds[SLOT_STDIN] : -1, POLLOUT,
			                 0 };
		poll(slots, SLOT_COUNT, wait_ms);
		for (enum slot slot = SLOT_STDOUT; slot <= SLOT_STDERR; slot++)
			if (slots[slot].revents)
				move_output(slot);
		if (slots[SLOT_LINK].revents)
			handle_link();
		if (slots[SLOT_CHANNEL].revents)
			handle_init();
		/* Back off while the program leaves its input unread. */
		wait_ms = move_input() ? MIN(MAX(2 * wait_ms, 1), LONGEST_WAIT_MS) : -1;
	}
	return unused;
}

int relay_start(int link, struct error *err) {
	int ends[2];
	relay.fds[SLOT_LINK] = link;
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		const int inner = fd == STDIN_FILENO ? 0 : 1;
		if (pipe2(ends, O_CLOEXEC) < 0 || dup2(ends[inner], fd) < 0 ||
		    fcntl(ends[!inner], F_SETFL, O_NONBLOCK) < 0)
			return error_host(err, "make the guest's pipes");
		close(ends[inner]);
		relay.fds[fd] = ends[!inner];
	}
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return error_host(err, "make the guest's channel");
	relay.fds[SLOT_CHANNEL] = ends[0];
	sigset_t all;
	pthread_t thread;
	/* The thread inherits a mask that blocks every signal. commands_serve unblocks them in the main
	 * thread. */
	sigfillset(&all);
	if (sigprocmask(SIG_SETMASK, &all, NULL) < 0 ||
	    (errno = pthread_create(&thread, NULL, run_relay, NULL)) != 0)
		return error_host(err, "start the guest's relay");
	return ends[1];
}
