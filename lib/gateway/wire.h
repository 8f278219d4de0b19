/* wire.h: one of a connection's two sockets, in clear or under TLS. Runs in: the gateway.
 * Nothing here blocks. Events are edge-triggered, so the owner calls until nothing moves. */
#pragma once

#include <event2/buffer.h>
#include <event2/event.h>

#include "gateway/throttle.h"
#include "gateway/tls.h"

enum { WIRE_READ_MAX = 256 << 10 };

struct wire {
	int fd;
	struct event *event;
	struct evbuffer *unsent;
	struct lane *lane; /* NULL on the program's side */
	SSL *tls;
	const char *tls_failure;
	bool has_ended, was_reset;          /* of what comes in */
	bool is_ending, is_shut, is_broken; /* of what goes out */
};

#define WIRE_INIT ((struct wire){ .fd = -1 })

/* Takes `fd` over, and calls `wake` whenever it may have become ready. */
void wire_open(struct wire *wire, int fd, struct event_base *events, event_callback_fn wake,
               void *owner);
/* With `reset`, the peer cannot take the end for a clean one. */
void wire_close(struct wire *wire, bool reset);

/* Returns whether anything happened. `got` may be empty even so, and lasts until the next read. */
bool wire_read(struct wire *wire, size_t most, struct reader *got);
/* Queues what cannot be sent at once. */
void wire_write(struct wire *wire, const void *bytes, size_t size);
/* Moves bytes from one clear socket to another inside the kernel. `pipe` is left empty.
 * Returns how many. */
size_t wire_splice(struct wire *from, struct wire *to, size_t most, const int pipe[2]);
/* Shuts the sending half, once all has been sent. */
void wire_end(struct wire *wire);
/* Returns whether anything happened. */
bool wire_flush(struct wire *wire);
bool wire_is_flushed(const struct wire *wire);
