/* frames.h: scrubs secrets from the messages that a WebSocket server sends, without changing the
 * framing.
 * Runs in: the gateway, on what a granted host sends. A secret is found even if it spans two
 * frames. Bytes held back are released at the end of each message. */
#pragma once

#include "base/reader.h"
#include "net/gateway/secrets/scrub.h"

/* To initialise: zero it, and set scrubber.forms. */
struct frames {
	struct scrubber scrubber;
	struct buffer header; /* the header read so far; for a control frame, the payload too */
	uint64_t left;        /* payload bytes left in the current frame */
	bool is_final;
	uint64_t taken, given;  /* payload bytes passed to the scrubber, and released by it */
	struct insert *inserts; /* frame headers that belong between bytes the scrubber still holds */
	size_t insert_count;
};

/* Appends the bytes that are safe to send to `out`. False for a frame that cannot be scrubbed. */
must_check bool frames_add(struct frames *frames, struct reader in, struct buffer *out);
void frames_free(struct frames *frames);
