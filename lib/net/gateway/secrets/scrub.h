/* scrub.h: overwrites secrets in a stream with asterisks, without changing its length.
 * Runs in: the gateway, on what a granted host sends.
 *
 * A secret may be split between two reads, so trailing bytes that could be the start of one are
 * held back. That decision compares only the secret's first three characters. If it compared them
 * all, a program that can make the host echo a guess and pause could learn the secret byte by byte,
 * from whether the guess is held back. For the same reason, a message that ends in such bytes has
 * them all masked. A match of only one or two characters is doubtful: it is common in any stream,
 * so its holder releases it after a while. */
#pragma once

#include "base/buffer.h"
#include "base/strlist.h"

/* Adds the forms in which a host may send a secret back: as it is, and in base64. Each form also
 * matches when its punctuation is escaped as in a URL or in JSON. */
void scrub_add_forms(struct strlist *forms, const char *secret);
/* Undoes one scrub_add_forms. A form that another secret shares stays, as that added its own. */
void scrub_remove_forms(struct strlist *forms, const char *secret);
/* Scrubs a complete message in place. */
void scrub_whole(const struct strlist *forms, char *bytes, size_t size);

struct scrubber {
	const struct strlist *forms;
	struct buffer seen, masked; /* the latest bytes, as received and with secrets masked */
	size_t gone;                /* how many of them have already been output */
};

/* Scrubs `bytes`, and appends to `out` everything that need not be held back. */
void scrub_add(struct scrubber *scrubber, const void *bytes, size_t size, struct buffer *out);
bool scrub_is_doubtful(const struct scrubber *scrubber);
void scrub_release_doubtful(struct scrubber *scrubber, struct buffer *out);
/* At the end of a message, appends the bytes that were held back to `out`. */
void scrub_finish(struct scrubber *scrubber, struct buffer *out);
void scrub_free(struct scrubber *scrubber);
