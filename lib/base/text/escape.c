#include "base/text/escape.h"

#include <string.h>

#include "base/text/utf8.h"

static void add_utf16_unit(struct buffer *out, uint32_t unit) {
	static const char hex[] = "0123456789abcdef";
	const char text[] = {
		'\\', 'u', hex[unit >> 12], hex[unit >> 8 & 15], hex[unit >> 4 & 15], hex[unit & 15],
	};
	buffer_add(out, text, sizeof text);
}

static void add_escape(struct buffer *out, uint32_t point) {
	static const char plain[] = "\n\t\r\"\\", letters[] = "ntr\"\\";
	const char *found = point < 0x80 ? memchr(plain, (int)point, sizeof plain - 1) : NULL;
	if (found) {
		buffer_add(out, (char[]){ '\\', letters[found - plain] }, 2);
	} else if (point < 0x10000) {
		add_utf16_unit(out, point);
	} else {
		add_utf16_unit(out, 0xd800 + ((point - 0x10000) >> 10));
		add_utf16_unit(out, 0xdc00 + (point & 0x3ff));
	}
}

static void escape(struct buffer *out, const char *bytes, size_t size, bool quoted) {
	size_t copied = 0;
	for (size_t at = 0; at < size;) {
		const struct utf8_char next = utf8_next(bytes + at, size - at);
		const bool is_syntax = quoted && (next.point == '"' || next.point == '\\');
		if (!next.valid || is_syntax || utf8_is_hidden(next.point)) {
			buffer_add(out, bytes + copied, at - copied);
			if (next.valid)
				add_escape(out, next.point);
			else
				buffer_add_text(out, "\ufffd");
			copied = at + next.size;
		}
		at += next.size;
	}
	if (copied < size)
		buffer_add(out, bytes + copied, size - copied);
}

void escape_json(struct buffer *out, const char *bytes, size_t size) {
	escape(out, bytes, size, true);
}

void escape_line(struct buffer *out, const char *text) {
	escape(out, text, strlen(text), false);
}
