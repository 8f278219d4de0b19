/* lines.h: cuts a stream into lines, and keeps none that is over a limit. */
#pragma once

#include "base/buffer.h"

struct lines {
	size_t limit;
	struct buffer line; /* with no line end; empty if it is too long */
	bool is_too_long;
	bool is_whole;
};

/* Takes bytes up to the next line end, and returns how many. If that makes the line whole, it stays
 * until the next call. */
size_t lines_take(struct lines *lines, const char *bytes, size_t size);
bool lines_is_blank(const struct buffer *line);
/* Takes a byte-order mark off its start. Files that were joined have one in the middle. */
void lines_drop_mark(struct buffer *line);
