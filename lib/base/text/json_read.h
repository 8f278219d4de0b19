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
	JSON_MESSAGE, /* an unpaired surrogate escape becomes U+FFFD, as in JavaScript */
	JSON_FILE,    /* may have comments and trailing commas, but no NUL */
};

struct json_place {
	size_t line, column; /* from 1, in characters */
};

/* Converts UTF-16 to UTF-8 in place, and removes a byte-order mark. */
void json_decode_file(struct buffer *text);
/* NULL on failure, with the cause in `err` and its offset in `*fault_at`. */
cJSON *json_read(const struct buffer *text, enum json_dialect dialect, size_t *fault_at,
                 struct error *err);
/* Returns the offset in the text of a value from json_read. For an object's member, that is the
 * offset of its key. */
size_t json_offset(const cJSON *value);
struct json_place json_place_at(const char *text, size_t offset);

/* Looks `key` up case-sensitively, unlike cJSON_GetObjectItem. NULL if `object` is not an
 * object. */
const cJSON *json_member(const cJSON *object, const char *key);
/* NULL unless it is a string with no NUL. */
const char *json_string(const cJSON *value);
/* Appends a string's bytes, NULs included. */
void json_bytes(const cJSON *string, struct buffer *into);
