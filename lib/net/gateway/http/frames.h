/* frames.h: scrubs the messages that a WebSocket server sends, and leaves its frames as they are.
 * Runs in: the gateway, on what a granted host sends. A message is let go at its end, and a secret
 * is found even where a frame's edge cuts it. */
#pragma once

#include "base/reader.h"
#include "net/gateway/secrets/scrub.h"

/* Zeroed, but for the scrubber's forms. */
struct frames {
	struct scrubber scrubber;
	struct buffer header; /* as far as it has come; a control frame's has its payload too */
	uint64_t left;        /* of the payload that is coming */
	bool is_final;
	uint64_t taken, given;  /* payload bytes, into the scrubber and out of it */
	struct insert *inserts; /* the headers that wait among its held bytes */
	size_t insert_count;
};

/* Appends to `out` what can be let go. False for a frame that cannot be scrubbed. */
must_check bool frames_add(struct frames *frames, struct reader in, struct buffer *out);
void frames_free(struct frames *frames);
