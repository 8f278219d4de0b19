/* scrub.h: overwrites secrets in a stream with as many stars, so that no length changes.
 * Runs in: the gateway, on what a granted host sends.
 *
 * A secret may be cut between two reads, so an ending that could start one is held back. If only
 * true beginnings were held, a program that can make the host echo and pause would learn the secret
 * byte by byte; so only three characters are compared. Fewer than three are let go, or streams
 * would often stall, and then a secret's first two get by. */
#pragma once

#include "base/buffer.h"
#include "base/strlist.h"

/* Adds the forms in which a host may send a secret back: itself, and in base64. Each is then found
 * with any of its signs escaped as in a URL or in JSON. */
void scrub_add_forms(struct strlist *forms, const char *secret);
/* For something whole. */
void scrub_whole(const struct strlist *forms, char *bytes, size_t size);

struct scrubber {
	const struct strlist *forms;
	struct buffer seen, masked; /* the latest bytes, as they came and as they go */
	size_t gone;                /* how many of them have gone already */
};

/* Appends to `out` what can be let go. */
void scrub_add(struct scrubber *scrubber, const void *bytes, size_t size, struct buffer *out);
/* Lets the rest go, at the end of a message. */
void scrub_finish(struct scrubber *scrubber, struct buffer *out);
void scrub_free(struct scrubber *scrubber);
