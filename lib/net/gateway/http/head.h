/* head.h: the first line and the header fields of an HTTP/1 message.
 * Runs in: the gateway. A forwarded head is always serialised from this struct, never copied from
 * the input, so the peer cannot parse it differently from the gateway. */
#pragma once

#include "base/buffer.h"
#include "base/strlist.h"

struct head {
	const char *method;   /* NULL in a response */
	struct buffer target; /* in a response, the reason phrase */
	unsigned status;
	unsigned major, minor;
	struct strlist names, values; /* no value holds a line end or a NUL */
	bool is_chunked, has_length;
	bool has_body; /* according to Content-Length or Transfer-Encoding */
};

/* The value of the first field called `name`, or NULL. Names are compared without case. */
const char *head_get(const struct head *head, const char *name);
size_t head_count(const struct head *head, const char *name);
/* Whether any field called `name` has `word` in its comma-separated list. */
bool head_lists(const struct head *head, const char *name, const char *word);
void head_remove(struct head *head, const char *name);
/* Replaces all fields called `name` with a single one. */
void head_set(struct head *head, const char *name, const char *value);
void head_write(const struct head *head, struct buffer *out);
void head_free(struct head *head);
