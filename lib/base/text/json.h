/* json.h: builds cJSON values that print exactly. cJSON's own strings stop at NUL and pass invalid
 * UTF-8 on, and its numbers are doubles, so both go in as raw text. None of these returns NULL. */
#pragma once

#include <cJSON.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include "base/strlist.h"

cJSON *json_object(void);
cJSON *json_array(void);
cJSON *json_null(void);
cJSON *json_bool(bool value);
cJSON *json_raw(const char *text);
/* NULL gives null. */
cJSON *json_text(const char *text);
cJSON *json_sized_text(const char *bytes, size_t size);
/* An empty string gives null. */
cJSON *json_text_or_null(const char *text);
cJSON *json_texts(const struct strlist *list);
cJSON *json_count(uint64_t value);
/* A negative value means "not measured", and gives null. */
cJSON *json_measure(int64_t value);
/* value / 1000, exactly; null if negative. */
cJSON *json_thousandths(int64_t value);
/* In UTC, to the millisecond. */
cJSON *json_time(struct timespec at);

/* These take `value` over and return it. `key` must outlive the object. */
cJSON *json_put(cJSON *object, const char *key, cJSON *value);
cJSON *json_push(cJSON *array, cJSON *value);
/* This one copies `key`, and replaces a member of that name. */
void json_put_copied(cJSON *object, const char *key, cJSON *value);

/* The caller frees the text. */
char *json_print(const cJSON *value, bool indented);

/* Appends the strings of the array at `key`, if there is one. */
void json_read_texts(const cJSON *object, const char *key, struct strlist *into);

static inline void drop_json(cJSON **value) {
	cJSON_Delete(*value);
}

#define auto_json __attribute__((cleanup(drop_json)))
