#include "base/text/json.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/text/escape.h"

cJSON *json_object(void) {
	return xcheck(cJSON_CreateObject());
}

cJSON *json_array(void) {
	return xcheck(cJSON_CreateArray());
}

cJSON *json_null(void) {
	return xcheck(cJSON_CreateNull());
}

cJSON *json_bool(bool value) {
	return xcheck(cJSON_CreateBool(value));
}

cJSON *json_raw(const char *text) {
	return xcheck(cJSON_CreateRaw(text));
}

cJSON *json_text(const char *text) {
	return text ? json_sized_text(text, strlen(text)) : json_null();
}

cJSON *json_sized_text(const char *bytes, size_t size) {
	auto_buffer struct buffer quoted = { 0 };
	buffer_add_text(&quoted, "\"");
	escape_json(&quoted, bytes, size);
	buffer_add_text(&quoted, "\"");
	return json_raw(quoted.data);
}

cJSON *json_text_or_null(const char *text) {
	return json_text(*text != '\0' ? text : NULL);
}

cJSON *json_texts(const struct strlist *list) {
	cJSON *array = json_array();
	for (size_t i = 0; i < list->count; i++)
		json_push(array, json_text(list->items[i]));
	return array;
}

cJSON *json_count(uint64_t value) {
	char text[32];
	snprintf(text, sizeof text, "%" PRIu64, value);
	return json_raw(text);
}

cJSON *json_measure(int64_t value) {
	return value < 0 ? json_null() : json_count((uint64_t)value);
}

cJSON *json_thousandths(int64_t value) {
	if (value < 0 || value % 1000 == 0)
		return json_measure(value < 0 ? value : value / 1000);
	char text[32];
	int end = snprintf(text, sizeof text, "%" PRId64 ".%03" PRId64, value / 1000, value % 1000);
	while (text[end - 1] == '0')
		text[--end] = '\0';
	return json_raw(text);
}

cJSON *json_time(struct timespec at) {
	char seconds[32] = "";
	struct tm fields;
	if (gmtime_r(&at.tv_sec, &fields))
		strftime(seconds, sizeof seconds, "%Y-%m-%dT%H:%M:%S", &fields);
	auto_free char *text = xasprintf("%s.%03dZ", seconds, (int)(at.tv_nsec / MILLISECOND));
	return json_text(text);
}

cJSON *json_put(cJSON *object, const char *key, cJSON *value) {
	cJSON_AddItemToObjectCS(object, key, value);
	return value;
}

void json_put_copied(cJSON *object, const char *key, cJSON *value) {
	cJSON_DeleteItemFromObjectCaseSensitive(object, key);
	cJSON_AddItemToObject(object, key, value);
}

cJSON *json_push(cJSON *array, cJSON *value) {
	cJSON_AddItemToArray(array, value);
	return value;
}

char *json_print(const cJSON *value, bool indented) {
	return xcheck(cJSON_PrintBuffered(value, 4096, indented));
}

void json_read_texts(const cJSON *object, const char *key, struct strlist *into) {
	const cJSON *array = cJSON_GetObjectItemCaseSensitive(object, key), *item;
	cJSON_ArrayForEach(item, array) {
		if (cJSON_IsString(item))
			strlist_add(into, item->valuestring);
	}
}
