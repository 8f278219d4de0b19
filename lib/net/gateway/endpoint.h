/* endpoint.h: one of a connection's two sockets, in clear or under TLS. Runs in: the gateway.
 * Nothing here blocks. Events are edge-triggered, so the owner calls until nothing moves. */
#pragma once

#include <event2/buffer.h>
#include <event2/event.h>

#include "net/gateway/secrets/tls.h"
#include "net/gateway/throttle.h"

enum { WIRE_READ_MAX = 256 << 10 };

struct endpoint {
	int fd;
	struct event *event;
	struct evbuffer *unsent;
	struct lane *lane; /* NULL on the program's side */
	SSL *tls;
	const char *tls_failure;
	bool has_ended, was_reset;          /* of what comes in */
	bool is_ending, is_shut, is_broken; /* of what goes out */
};

#define WIRE_INIT ((struct endpoint){ .fd = -1 })

/* Takes `fd` over, and calls `wake` whenever it may have become ready. */
void endpoint_open(struct endpoint *endpoint, int fd, struct event_base *events,
                   event_callback_fn wake, void *owner);
/* With `reset`, the peer cannot take the end for a clean one. */
void endpoint_close(struct endpoint *endpoint, bool reset);

/* Returns whether anything happened. `got` may be empty even so, and lasts until the next read. */
bool endpoint_read(struct endpoint *endpoint, size_t most, struct reader *got);
/* Queues what cannot be sent at once. */
void endpoint_write(struct endpoint *endpoint, const void *bytes, size_t size);
/* Moves bytes from one clear socket to another inside the kernel. `pipe` is left empty.
 * Returns how many. */
size_t endpoint_splice(struct endpoint *from, struct endpoint *to, size_t most, const int pipe[2]);
/* Shuts the sending half, once all has been sent. */
void endpoint_end(struct endpoint *endpoint);
/* Returns whether anything happened. */
bool endpoint_flush(struct endpoint *endpoint);
bool endpoint_is_flushed(const struct endpoint *endpoint);
