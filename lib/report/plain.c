#include "report/plain.h"

#include <string.h>

#include "base/text/utf8.h"

enum { ESCAPE = 0x1b, BELL = 7 };

static size_t span(const char *bytes, size_t size, size_t at, char lowest, char highest) {
	while (at < size && bytes[at] >= lowest && bytes[at] <= highest)
		at++;
	return at;
}

/* The length of the escape sequence that starts at an ESC. For a control string (OSC, DCS and
 * similar) with no terminator on its line, only the 2-byte introducer counts, so that it cannot
 * hide the rest of the output. */
static size_t escape_size(const char *bytes, size_t size) {
	if (size >= 2 && bytes[1] != '\0' && strchr("]PX^_", bytes[1])) {
		size_t at = 2;
		while (at < size && bytes[at] != BELL && bytes[at] != ESCAPE && bytes[at] != '\n')
			at++;
		return at == size || bytes[at] == '\n' ? 2 : at;
	}
	const bool is_control_sequence = size >= 2 && bytes[1] == '[';
	const size_t last =
		is_control_sequence ? span(bytes, size, 2, ' ', '?') : span(bytes, size, 1, ' ', '/');
	return last + (last < size && bytes[last] >= '0' && bytes[last] <= '~');
}

bool plain_add(struct buffer *out, const char *bytes, size_t size) {
	bool has_changed = false;
	for (size_t at = 0, step; at < size; at += step) {
		step = span(bytes, size, at, ' ', '~') - at;
		if (step > 0) {
			buffer_add(out, bytes + at, step);
			continue;
		}
		const struct utf8_char next = utf8_next(bytes + at, size - at);
		const bool is_layout = next.point == '\n' || next.point == '\t' || next.point == '\r';
		step = next.point == ESCAPE ? escape_size(bytes + at, size - at) : next.size;
		has_changed |= !next.valid || (!is_layout && utf8_is_hidden(next.point));
		if (!next.valid)
			buffer_add_text(out, "\ufffd");
		else if (next.point == '\r')
			buffer_add_text(out, at + 1 < size && bytes[at + 1] == '\n' ? "" : "\n");
		else if (is_layout || !utf8_is_hidden(next.point))
			buffer_add(out, bytes + at, step);
	}
	return has_changed;
}
