#include "net/gateway/http/head.h"

#include <string.h>

static bool is_named(const struct head *head, size_t index, const char *name) {
	return strcasecmp(head->names.items[index], name) == 0;
}

const char *head_get(const struct head *head, const char *name) {
	for (size_t i = 0; i < head->names.count; i++)
		if (is_named(head, i, name))
			return head->values.items[i];
	return NULL;
}

size_t head_count(const struct head *head, const char *name) {
	size_t count = 0;
	for (size_t i = 0; i < head->names.count; i++)
		count += is_named(head, i, name);
	return count;
}

bool head_lists(const struct head *head, const char *name, const char *word) {
	auto_strlist struct strlist words = { 0 };
	for (size_t i = 0; i < head->names.count; i++)
		if (is_named(head, i, name))
			strlist_split(&words, head->values.items[i], ", \t");
	for (size_t i = 0; i < words.count; i++)
		if (strcasecmp(words.items[i], word) == 0)
			return true;
	return false;
}

void head_remove(struct head *head, const char *name) {
	struct strlist names = { 0 }, values = { 0 };
	for (size_t i = 0; i < head->names.count; i++) {
		if (!is_named(head, i, name)) {
			strlist_add(&names, head->names.items[i]);
			strlist_add(&values, head->values.items[i]);
		}
	}
	strlist_free(&head->names);
	strlist_free(&head->values);
	head->names = names;
	head->values = values;
}

void head_set(struct head *head, const char *name, const char *value) {
	head_remove(head, name);
	strlist_add(&head->names, name);
	strlist_add(&head->values, value);
}

void head_write(const struct head *head, struct buffer *out) {
	const char *target = buffer_text(&head->target);
	if (head->method)
		buffer_printf(out, "%s %s HTTP/1.%u\r\n", head->method, target, head->minor);
	else
		buffer_printf(out, "HTTP/1.%u %03u %s\r\n", head->minor, head->status, target);
	for (size_t i = 0; i < head->names.count; i++)
		buffer_printf(out, "%s: %s\r\n", head->names.items[i], head->values.items[i]);
	buffer_add_text(out, "\r\n");
}

void head_free(struct head *head) {
	buffer_free(&head->target);
	strlist_free(&head->names);
	strlist_free(&head->values);
	*head = (struct head){ 0 };
}
