/* relay_streams.h: moves one command's standard streams between its pipes and the link.
 * Runs in: the guest's relay. init/proxy/proxy_streams.h is the other end. */
#pragma once

#include <poll.h>

#include "init/guest/link.h"
#include "spec/protocol.h"

enum { RELAY_STREAM_SLOTS = 3 };

struct relay_streams {
	int link;
	uint64_t job;
	int pipes[3];        /* the relay's ends, each -1 once it is closed */
	int input_reader;    /* kept to show how much is unread */
	int pty_slave;       /* for a terminal, kept so that the master side never hangs up; or -1 */
	struct buffer input; /* the chunk that has yet to be acknowledged */
	size_t offered;      /* how many of its bytes have been written to the pipe */
	int wait_ms;         /* until the next look at the unread input, or -1 */
	size_t unacknowledged[2];
};

/* Exits silently if the link is broken: the outer init notices, and reports the failure. */
void relay_streams_send(int link, enum frame_kind kind, uint64_t job, const void *bytes,
                        size_t size);

/* Adds the command's three ends to `fds`: pipes, or a pty if `start` asks for one. Returns -1 with
 * errno set. relay_streams_close must follow either way. */
int relay_streams_open(struct relay_streams *streams, int link, uint64_t job,
                       const struct start *start, struct fd_list *fds);
void relay_streams_resize(const struct relay_streams *streams, const struct winsize *window);
void relay_streams_close(struct relay_streams *streams);
void relay_streams_prepare(const struct relay_streams *streams,
                           struct pollfd slots[RELAY_STREAM_SLOTS]);
/* Call it after every poll, which must last no longer than `wait_ms`. */
void relay_streams_move(struct relay_streams *streams,
                        const struct pollfd slots[RELAY_STREAM_SLOTS]);
void relay_streams_take(struct relay_streams *streams, const struct frame *frame);
/* Sends the output that the pipes hold now, and says how much of the input was read. */
void relay_streams_flush(struct relay_streams *streams);
