#include "net/gateway/http/lenient.h"

#include <string.h>
#include <sys/param.h>

#include "base/text/text.h"

#define LENGTH "Content-Length:"

static void mend_first_line(struct lenient *lenient, const char *line) {
	const size_t length = strspn(line, TEXT_ALNUM "!#$%&'*+-.^_`|~");
	lenient->method = xcheck(strndup(line, length));
	const bool is_unknown = length > 0 && !http_is_method(lenient->method) &&
	                        strcasecmp(lenient->method, "CONNECT") != 0 &&
	                        !text_equal(lenient->method, "PRI");
	const char *path = line + length + (line[length] == ' '), *rest = line + length;
	if (*path == '/' && path > rest) {
		for (rest = path; (unsigned char)*rest > ' ' && *rest != '\177';)
			rest++;
		lenient->path = xcheck(strndup(path, (size_t)(rest - path)));
	}
	buffer_printf(&lenient->mended, "%s%s%s\r\n", is_unknown ? "POST" : lenient->method,
	              lenient->path ? " /" : "", rest);
}

static bool repeats_length(struct lenient *lenient, const char *line) {
	if (strncasecmp(line, LENGTH, strlen(LENGTH)) != 0)
		return false;
	const char *value = line + strlen(LENGTH) + strspn(line + strlen(LENGTH), " \t");
	if (lenient->length)
		return text_equal(lenient->length, value);
	lenient->length = xstrdup(value);
	return false;
}

static void mend(struct lenient *lenient, bool is_past_head) {
	char *line = lenient->line.data;
	size_t size = lenient->line.size - 1;
	line[size - (size > 0 && line[size - 1] == '\r')] = '\0';
	size = strspn(line, TEXT_DIGITS "abcdefABCDEF");
	const char *after_size = line + size + strspn(line + size, " \t");
	if (is_past_head && size > 0 && (*after_size == ';' || *after_size == '\0'))
		line[size] = '\0';
	if (!lenient->method && *line != '\0')
		mend_first_line(lenient, line);
	else if (is_past_head || !repeats_length(lenient, line))
		buffer_printf(&lenient->mended, "%s\r\n", line);
	buffer_cut(&lenient->line, 0);
}

/* Returns false if the line is not whole yet. */
static bool take_line(struct lenient *lenient, struct reader *in) {
	const uint8_t *end = in->left > 0 ? memchr(in->next, '\n', in->left) : NULL;
	struct reader part;
	if (reader_take(in, end ? (size_t)(end - in->next) + 1 : in->left, &part) && part.left > 0)
		buffer_add(&lenient->line, part.next, part.left);
	return end != NULL;
}

static enum http_event feed(struct lenient *lenient, struct http_reader *reader,
                            struct buffer *body) {
	struct buffer *mended = &lenient->mended;
	struct reader rest = { (const uint8_t *)buffer_text(mended), mended->size };
	const enum http_event event = http_read(reader, &rest, body);
	if (mended->size > 0) {
		memmove(mended->data, rest.next, rest.left);
		buffer_cut(mended, rest.left);
	}
	if (event == HTTP_HAS_HEAD)
		reader->head.method = lenient->method;
	if (event == HTTP_HAS_HEAD && lenient->path)
		buffer_add_text(&reader->head.target, lenient->path + 1);
	return event;
}

/* In a chunked body, llhttp's content_length is what remains of the chunk; at 0, lines follow. */
enum http_event lenient_read(struct lenient *lenient, struct http_reader *reader, struct reader *in,
                             struct buffer *body) {
	enum http_event event =
		lenient->mended.size > 0 ? feed(lenient, reader, body) : HTTP_NEEDS_MORE;
	if (event == HTTP_NEEDS_MORE && reader->is_past_head && !reader->head.is_chunked)
		return http_read(reader, in, body);
	while (event == HTTP_NEEDS_MORE && in->left > 0) {
		struct reader data;
		if (reader->is_past_head && reader->parser.content_length > 0 &&
		    reader_take(in, MIN(in->left, reader->parser.content_length), &data)) {
			event = http_read(reader, &data, body);
			continue;
		}
		const bool is_whole = take_line(lenient, in);
		if (lenient->line.size > HTTP_HEAD_MAX || strlen(lenient->line.data) < lenient->line.size) {
			reader->fault = "a NUL in a line, or one of more than 64K";
			return HTTP_IS_BAD;
		}
		if (is_whole) {
			mend(lenient, reader->is_past_head);
			event = feed(lenient, reader, body);
		}
	}
	return event;
}

void lenient_free(struct lenient *lenient) {
	buffer_free(&lenient->line);
	buffer_free(&lenient->mended);
	free(lenient->method);
	free(lenient->path);
	free(lenient->length);
	*lenient = (struct lenient){ 0 };
}
