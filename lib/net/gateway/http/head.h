/* head.h: the first line and the fields of an HTTP/1 message. Runs in: the gateway.
 * What is sent on is always written from here, never copied from what came in, so the peer cannot
 * read a message otherwise than the gateway did. */
#pragma once

#include "base/buffer.h"
#include "base/strlist.h"

struct head {
	const char *method;   /* NULL in a response */
	struct buffer target; /* or a response's reason */
	unsigned status;
	unsigned major, minor;
	struct strlist names, values; /* no value holds a line end or a NUL */
	bool is_chunked, has_length;
	bool has_body; /* by its fields */
};

/* The first such field's value, or NULL. Names have no case. */
const char *head_get(const struct head *head, const char *name);
size_t head_count(const struct head *head, const char *name);
/* Whether any such field lists `word`. */
bool head_lists(const struct head *head, const char *name, const char *word);
void head_remove(struct head *head, const char *name);
/* Replaces every such field. */
void head_set(struct head *head, const char *name, const char *value);
void head_write(const struct head *head, struct buffer *out);
void head_free(struct head *head);
