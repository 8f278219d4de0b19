/* endpoint.h: one of a connection's two sockets, with or without TLS.
 * Runs in: the gateway. Nothing here blocks. Events are edge-triggered, so the owner must keep
 * calling these functions until none makes progress. */
#pragma once

#include <event2/buffer.h>
#include <event2/event.h>

#include "net/gateway/secrets/tls.h"
#include "net/gateway/throttle.h"

enum { ENDPOINT_READ_MAX = 256 << 10 };

struct endpoint {
	int fd;
	struct event *event;
	struct evbuffer *unsent;
	struct lane *lane; /* NULL on the program's side */
	SSL *tls;
	const char *tls_failure;
	bool has_ended, was_reset;          /* state of the receiving direction */
	bool is_ending, is_shut, is_broken; /* state of the sending direction */
};

#define ENDPOINT_INIT ((struct endpoint){ .fd = -1 })

/* Takes ownership of `fd`, and calls `wake` whenever it may have become ready. */
void endpoint_open(struct endpoint *endpoint, int fd, struct event_base *events,
                   event_callback_fn wake, void *owner);
/* With `reset`, sends a TCP reset, so that the peer cannot mistake the close for a clean EOF. */
void endpoint_close(struct endpoint *endpoint, bool reset);

/* Returns whether it made progress; `got` may be empty even then. `got` points into a static
 * buffer, which the next read or splice on any endpoint overwrites. */
bool endpoint_read(struct endpoint *endpoint, size_t most, struct reader *got);
/* Queues what cannot be sent at once. */
void endpoint_write(struct endpoint *endpoint, const void *bytes, size_t size);
/* Moves up to `most` bytes between two sockets without TLS, using splice(2) through `pipe`, which
 * is left empty. Returns the number of bytes taken from `from`. */
size_t endpoint_splice(struct endpoint *from, struct endpoint *to, size_t most, const int pipe[2]);
/* Marks the end of output: endpoint_flush calls shutdown(SHUT_WR) once the queue is empty. */
void endpoint_end(struct endpoint *endpoint);
/* Sends queued bytes. Returns whether it made progress. */
bool endpoint_flush(struct endpoint *endpoint);
bool endpoint_is_flushed(const struct endpoint *endpoint);
