/* fuzz.h: what the libFuzzer targets share. Each checks a property, not only that nothing crashes.
 * NAME.seeds holds a target's first inputs, one a line, in the escapes of printf's %b. */
#pragma once

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/buffer.h"
#include "base/reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define require(condition) \
	((condition) ? (void)0 : (fprintf(stderr, "not true: %s\n", #condition), abort()))

static inline char *text_of(const uint8_t *data, size_t size) {
	return xcheck(strndup((const char *)data, size));
}

static inline bool same_bytes(const struct buffer *a, const struct buffer *b) {
	return a->size == b->size && memcmp(buffer_text(a), buffer_text(b), a->size) == 0;
}

/* The next piece of at most `most` bytes, or false at the end. */
static inline bool next_piece(struct reader *in, size_t most, struct reader *piece) {
	return in->left > 0 && reader_take(in, MIN(in->left, most), piece);
}
