/* lines.h: splits a stream into lines, and discards the bytes of any line longer than a limit. */
#pragma once

#include "base/buffer.h"

struct lines {
	size_t limit;
	struct buffer line; /* with no line end; empty if it is too long */
	bool is_too_long;
	bool is_whole;
};

/* Consumes bytes up to and including the next newline, and returns how many. A completed line stays
 * in lines->line until the next call. */
size_t lines_take(struct lines *lines, const char *bytes, size_t size);
bool lines_is_blank(const struct buffer *line);
/* Removes a leading byte-order mark. In concatenated files, any line may start with one. */
void lines_drop_mark(struct buffer *line);
