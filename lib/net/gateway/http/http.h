/* http.h: reads one HTTP/1 message at a time, with llhttp. Runs in: the gateway, on hostile input.
 * Trailers and chunk extensions are dropped. */
#pragma once

#include <llhttp.h>

#include "base/reader.h"
#include "net/gateway/http/head.h"

enum { HTTP_HEAD_MAX = 65536, HTTP_FIELDS_MAX = 256 };

enum http_event {
	HTTP_NEEDS_MORE, /* all of the input was consumed */
	HTTP_HAS_HEAD,
	HTTP_HAS_ENDED,
	HTTP_IS_BAD, /* `fault` says why */
};

struct http_reader {
	llhttp_t parser;
	struct head head;
	const char *fault;
	bool is_past_head;

	enum http_event event;
	struct buffer name, value;
	struct buffer *body;
	size_t head_size;
	char last_byte;
};

/* Whether a request of that method can be read and passed on. */
bool http_is_method(const char *name);
/* Starts a zeroed reader, or one that was used, on the next message. */
void http_start(struct http_reader *reader, llhttp_type_t type);
/* Consumes `in` up to the next event, and appends any body bytes to `body`. */
enum http_event http_read(struct http_reader *reader, struct reader *in, struct buffer *body);
/* After HTTP_HAS_HEAD: this response has no body, whatever its fields say. */
void http_skip_body(struct http_reader *reader);
/* After HTTP_HAS_HEAD: whether the body ends only when the connection does. */
bool http_ends_at_close(const struct http_reader *reader);
/* http_can_pass returns how many bytes of a Content-Length body may be forwarded without parsing:
 * all that remain except the last, which llhttp must see to end the message. http_pass tells the
 * parser that `size` bytes were forwarded that way. */
uint64_t http_can_pass(const struct http_reader *reader);
void http_pass(struct http_reader *reader, size_t size);
void http_free(struct http_reader *reader);

/* Returns the bytes to forward for a `piece` of the body that came with `event`: `piece` itself, or
 * for a chunked message `framed`, which is filled with the chunk encoding. */
const struct buffer *http_frame(const struct http_reader *reader, enum http_event event,
                                const struct buffer *piece, struct buffer *framed);
