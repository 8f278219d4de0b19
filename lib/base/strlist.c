#include "base/strlist.h"

#include <string.h>

#include "base/buffer.h"

void strlist_add(struct strlist *list, const char *text) {
	strlist_adopt(list, xstrdup(text));
}

void strlist_adopt(struct strlist *list, char *text) {
	list->items = xgrow(list->items, list->count, sizeof *list->items);
	list->items[list->count++] = text;
	list->items[list->count] = NULL;
}

void strlist_split(struct strlist *list, const char *text, const char *separators) {
	while (*(text += strspn(text, separators)) != '\0') {
		const size_t length = strcspn(text, separators);
		strlist_adopt(list, xcheck(strndup(text, length)));
		text += length;
	}
}

void strlist_remove(struct strlist *list, const char *text) {
	for (size_t i = 0; i < list->count; i++) {
		if (strcmp(list->items[i], text) == 0) {
			free(list->items[i]);
			memmove(list->items + i, list->items + i + 1,
			        (list->count-- - i) * sizeof *list->items);
			return;
		}
	}
}

bool strlist_has(const struct strlist *list, const char *text) {
	for (size_t i = 0; i < list->count; i++)
		if (strcmp(list->items[i], text) == 0)
			return true;
	return false;
}

bool strlist_equal(const struct strlist *a, const struct strlist *b) {
	for (size_t i = 0; i < a->count && a->count == b->count; i++)
		if (strcmp(a->items[i], b->items[i]) != 0)
			return false;
	return a->count == b->count;
}

struct strlist strlist_copy(const struct strlist *list) {
	struct strlist copy = { 0 };
	for (size_t i = 0; i < list->count; i++)
		strlist_add(&copy, list->items[i]);
	return copy;
}

char *strlist_join(const struct strlist *list, const char *separator) {
	struct buffer joined = { 0 };
	buffer_add_text(&joined, "");
	for (size_t i = 0; i < list->count; i++)
		buffer_printf(&joined, "%s%s", i > 0 ? separator : "", list->items[i]);
	return joined.data;
}

void strlist_free(struct strlist *list) {
	for (size_t i = 0; i < list->count; i++)
		free(list->items[i]);
	free(list->items);
	*list = (struct strlist){ 0 };
}
