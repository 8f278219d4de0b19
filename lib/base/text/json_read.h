/* json_read.h: reads JSON that people or other programs wrote. Runs in: the supervisor.
 *
 * cJSON accepts duplicate keys, trailing text and invalid UTF-8, cuts a string at \u0000, and
 * cannot say what is wrong. So the text is checked and copied first, and cJSON parses the copy. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/text/json.h"

enum { JSON_DEPTH_MAX = 32, JSON_VALUES_MAX = 200000 };

enum json_dialect {
	JSON_MESSAGE, /* half a surrogate pair becomes U+FFFD, as it does when JavaScript writes UTF-8
	               */
	JSON_FILE,    /* may have comments and trailing commas, but no NUL */
};

struct json_place {
	size_t line, column; /* from 1, in characters */
};

/* Takes off a byte-order mark, and turns UTF-16 into UTF-8. */
void json_decode_file(struct buffer *text);
/* NULL on failure, with the cause in `err` and its offset in `*fault_at`. */
cJSON *json_read(const struct buffer *text, enum json_dialect dialect, size_t *fault_at,
                 struct error *err);
/* Where a value that json_read gave stood in the text; or for a member, its key. */
size_t json_offset(const cJSON *value);
struct json_place json_place_at(const char *text, size_t offset);

/* cJSON_GetObjectItem ignores letter case. */
const cJSON *json_member(const cJSON *object, const char *key);
/* NULL unless it is a string with no NUL. */
const char *json_string(const cJSON *value);
/* Appends a string's bytes, NULs included. */
void json_bytes(const cJSON *string, struct buffer *into);
