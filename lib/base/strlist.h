/* strlist.h: a list that owns its strings. A zeroed list is empty; once written, a NULL follows
 * the last item, as execve wants. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct strlist {
	char **items;
	size_t count;
};

void strlist_add(struct strlist *list, const char *text);
/* Adds a string from malloc without copying it. */
void strlist_adopt(struct strlist *list, char *text);
/* Adds each run of characters in `text` that holds none of `separators`. */
void strlist_split(struct strlist *list, const char *text, const char *separators);
/* Takes out the first item that equals `text`, if there is one. */
void strlist_remove(struct strlist *list, const char *text);
bool strlist_has(const struct strlist *list, const char *text);
bool strlist_equal(const struct strlist *a, const struct strlist *b);
struct strlist strlist_copy(const struct strlist *list);
/* The caller frees the result. */
char *strlist_join(const struct strlist *list, const char *separator);
void strlist_free(struct strlist *list);

#define auto_strlist __attribute__((cleanup(strlist_free)))
