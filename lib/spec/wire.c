#include "spec/wire.h"

#include <string.h>

void wire_add(struct buffer *bytes, char tag, const char *text) {
	buffer_add(bytes, &tag, 1);
	buffer_add(bytes, text, strlen(text) + 1);
}

void wire_add_list(struct buffer *bytes, char tag, const struct strlist *list) {
	for (size_t i = 0; i < list->count; i++)
		wire_add(bytes, tag, list->items[i]);
}

struct strlist wire_list(const struct buffer *bytes, char tag) {
	struct strlist list = { 0 };
	for (size_t at = 0; at < bytes->size; at += strlen(bytes->data + at) + 1)
		if (bytes->data[at] == tag)
			strlist_add(&list, bytes->data + at + 1);
	return list;
}

char *wire_text(const struct buffer *bytes, char tag) {
	auto_strlist struct strlist list = wire_list(bytes, tag);
	return list.count > 0 ? xstrdup(list.items[0]) : NULL;
}
