#include "net/gateway/http/http.h"

#include <string.h>
#include <sys/param.h>

#include "base/text/text.h"

static struct http_reader *reader_of(const llhttp_t *parser) {
	return parser->data;
}

static int add_to_target(llhttp_t *parser, const char *bytes, size_t size) {
	buffer_add(&reader_of(parser)->head.target, bytes, size);
	return 0;
}

static int add_to_name(llhttp_t *parser, const char *bytes, size_t size) {
	if (!reader_of(parser)->is_past_head)
		buffer_add(&reader_of(parser)->name, bytes, size);
	return 0;
}

static int add_to_value(llhttp_t *parser, const char *bytes, size_t size) {
	if (!reader_of(parser)->is_past_head)
		buffer_add(&reader_of(parser)->value, bytes, size);
	return 0;
}

static int end_field(llhttp_t *parser) {
	struct http_reader *reader = reader_of(parser);
	struct buffer *value = &reader->value;
	if (reader->is_past_head)
		return 0;
	if (reader->head.names.count == HTTP_FIELDS_MAX) {
		reader->fault = "more than 256 header fields";
		return -1;
	}
	while (value->size > 0 && strchr(" \t", value->data[value->size - 1]))
		buffer_cut(value, value->size - 1);
	strlist_add(&reader->head.names, buffer_text(&reader->name));
	strlist_add(&reader->head.values, buffer_text(value));
	buffer_free(&reader->name);
	buffer_free(value);
	return 0;
}

static int end_head(llhttp_t *parser) {
	struct head *head = &reader_of(parser)->head;
	head->method = parser->type == HTTP_REQUEST ? llhttp_method_name(parser->method) : NULL;
	head->status = parser->status_code;
	head->major = parser->http_major;
	head->minor = parser->http_minor;
	head->is_chunked = parser->flags & F_CHUNKED;
	head->has_length = parser->flags & F_CONTENT_LENGTH;
	head->has_body = head->is_chunked || parser->content_length > 0;
	reader_of(parser)->event = HTTP_HAS_HEAD;
	return HPE_PAUSED;
}

static int add_to_body(llhttp_t *parser, const char *bytes, size_t size) {
	buffer_add(reader_of(parser)->body, bytes, size);
	return 0;
}

static int end_message(llhttp_t *parser) {
	reader_of(parser)->event = HTTP_HAS_ENDED;
	return HPE_PAUSED;
}

static const llhttp_settings_t callbacks = {
	.on_url = add_to_target,
	.on_status = add_to_target,
	.on_header_field = add_to_name,
	.on_header_value = add_to_value,
	.on_header_value_complete = end_field,
	.on_headers_complete = end_head,
	.on_body = add_to_body,
	.on_message_complete = end_message,
};

bool http_is_method(const char *name) {
#define WITH_SPACE(number, symbol, text) #text " "
	return text_has_word(HTTP_METHOD_MAP(WITH_SPACE), " ", name) && !text_equal(name, "CONNECT");
}

void http_start(struct http_reader *reader, llhttp_type_t type) {
	http_free(reader);
	*reader = (struct http_reader){ 0 };
	llhttp_init(&reader->parser, type, &callbacks);
	reader->parser.data = reader;
}

/* Versions of llhttp differ in which irregular line endings they accept, so this rejects all of
 * them in a request. It also enforces HTTP_HEAD_MAX. */
static void check_head_bytes(struct http_reader *reader, struct reader taken) {
	const bool is_request = reader->parser.type == HTTP_REQUEST;
	for (size_t i = 0; i < taken.left && !reader->fault; i++) {
		const char before = reader->last_byte, byte = (char)taken.next[i];
		if (byte == '\0' || (before == '\r' && byte != '\n'))
			reader->fault = "a NUL or a bare CR in the head";
		else if (is_request && byte == '\n' && before != '\r')
			reader->fault = "a line that does not end in CRLF";
		else if (is_request && before == '\n' && (byte == ' ' || byte == '\t'))
			reader->fault = "a folded header line";
		reader->last_byte = byte;
	}
	reader->head_size += taken.left;
	if (reader->head_size > HTTP_HEAD_MAX)
		reader->fault = "a head of more than 64K";
}

/* Returns why the message's framing is ambiguous, or NULL. Content-Length and Transfer-Encoding are
 * forwarded unchanged, so they must agree with how llhttp framed the body. */
static const char *framing_fault(const struct head *head) {
	const size_t codings = head_count(head, "Transfer-Encoding");
	const size_t lengths = head_count(head, "Content-Length");
	if (head->major != 1 || head->minor > 1)
		return "a version other than HTTP/1";
	if (codings + lengths > 1 || codings != head->is_chunked || lengths != head->has_length ||
	    (codings > 0 && strcasecmp(head_get(head, "Transfer-Encoding"), "chunked") != 0) ||
	    (codings > 0 && head->method && head->minor == 0))
		return "an ambiguous length";
	for (size_t i = 0; i < head->names.count; i++)
		if (*head->names.items[i] == '\0' || strpbrk(head->names.items[i], " \t"))
			return "a space in a header name";
	return NULL;
}

enum http_event http_read(struct http_reader *reader, struct reader *in, struct buffer *body) {
	const char *bytes = in->left > 0 ? (const char *)in->next : "";
	struct reader taken = { 0 };
	size_t size = in->left;
	if (!reader->is_past_head)
		size = MIN(size, HTTP_HEAD_MAX + 1 - reader->head_size);
	reader->body = body;
	reader->event = HTTP_NEEDS_MORE;
	llhttp_resume(&reader->parser);
	const llhttp_errno_t code = llhttp_execute(&reader->parser, bytes, size);
	if (code == HPE_PAUSED)
		size = (size_t)(llhttp_get_error_pos(&reader->parser) - bytes);
	else if (code != HPE_OK && !reader->fault)
		reader->fault = llhttp_get_error_reason(&reader->parser);
	if (reader_take(in, size, &taken) && !reader->is_past_head && !reader->fault)
		check_head_bytes(reader, taken);
	if (reader->event == HTTP_HAS_HEAD && !reader->fault)
		reader->fault = framing_fault(&reader->head);
	reader->is_past_head |= reader->event == HTTP_HAS_HEAD;
	return reader->fault ? HTTP_IS_BAD : reader->event;
}

void http_skip_body(struct http_reader *reader) {
	reader->parser.flags |= F_SKIPBODY;
	reader->head.is_chunked = false;
}

bool http_ends_at_close(const struct http_reader *reader) {
	return llhttp_message_needs_eof(&reader->parser);
}

/* llhttp decrements content_length as it parses, so it holds the bytes that remain. */
uint64_t http_can_pass(const struct http_reader *reader) {
	const bool is_in_body = reader->is_past_head && reader->event == HTTP_NEEDS_MORE;
	const uint64_t left = reader->parser.content_length;
	return is_in_body && reader->head.has_length && left > 0 ? left - 1 : 0;
}

void http_pass(struct http_reader *reader, size_t size) {
	reader->parser.content_length -= size;
}

void http_free(struct http_reader *reader) {
	head_free(&reader->head);
	buffer_free(&reader->name);
	buffer_free(&reader->value);
}

const struct buffer *http_frame(const struct http_reader *reader, enum http_event event,
                                const struct buffer *piece, struct buffer *framed) {
	if (!reader->head.is_chunked)
		return piece;
	if (piece->size > 0) {
		buffer_printf(framed, "%zx\r\n", piece->size);
		buffer_add(framed, piece->data, piece->size);
		buffer_add_text(framed, "\r\n");
	}
	if (event == HTTP_HAS_ENDED)
		buffer_add_text(framed, "0\r\n\r\n");
	return framed;
}
