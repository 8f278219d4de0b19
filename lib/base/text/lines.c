#include "base/text/lines.h"

#include <string.h>

#include "base/text/text.h"

size_t lines_take(struct lines *lines, const char *bytes, size_t size) {
	const char *end = memchr(bytes, '\n', size);
	const size_t length = end ? (size_t)(end - bytes) : size;
	if (lines->is_whole) {
		buffer_free(&lines->line);
		lines->is_too_long = false;
	}
	lines->is_too_long |= lines->line.size + length > lines->limit;
	if (lines->is_too_long)
		buffer_free(&lines->line);
	else
		buffer_add(&lines->line, bytes, length);
	lines->is_whole = end != NULL;
	return length + lines->is_whole;
}

bool lines_is_blank(const struct buffer *line) {
	return strspn(buffer_text(line), " \t\r") == line->size;
}

void lines_drop_mark(struct buffer *line) {
	static const char mark[] = TEXT_MARK;
	if (!text_starts_with(buffer_text(line), mark))
		return;
	memmove(line->data, line->data + strlen(mark), line->size - strlen(mark));
	buffer_cut(line, line->size - strlen(mark));
}
