#include "base/text/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

bool text_equal(const char *a, const char *b) {
	return strcmp(a, b) == 0;
}

bool text_starts_with(const char *text, const char *prefix) {
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix) {
	const size_t length = strlen(text), suffix_length = strlen(suffix);
	return length >= suffix_length && text_equal(text + length - suffix_length, suffix);
}

bool text_has_word(const char *list, const char *separators, const char *word) {
	while (*(list += strspn(list, separators)) != '\0') {
		const size_t length = strcspn(list, separators);
		if (length == strlen(word) && text_starts_with(list, word))
			return true;
		list += length;
	}
	return false;
}

int64_t text_field(const char *text, const char *key) {
	while (!text_starts_with(text, key)) {
		text = strchr(text, '\n');
		if (!text)
			return -1;
		text++;
	}
	text += strlen(key);
	text += strspn(text, " \t");
	return isdigit((unsigned char)*text) ? strtoll(text, NULL, 10) : -1;
}

bool text_to_number(const char *text, unsigned most, unsigned *number) {
	const unsigned long value = strtoul(text, NULL, 10);
	*number = (unsigned)value;
	return *text != '\0' && text[strspn(text, "0123456789")] == '\0' && value <= most;
}

bool text_has_control(const char *bytes, size_t size) {
	for (size_t i = 0; i < size; i++)
		if (iscntrl((unsigned char)bytes[i]))
			return true;
	return false;
}

static bool within_edits(const char *a, const char *b, int edits) {
	while (*a != '\0' && tolower((unsigned char)*a) == tolower((unsigned char)*b))
		a++, b++;
	if (*a == '\0' || *b == '\0')
		return strlen(a) + strlen(b) <= (size_t)edits;
	return edits > 0 && (within_edits(a + 1, b + 1, edits - 1) ||
	                     within_edits(a + 1, b, edits - 1) || within_edits(a, b + 1, edits - 1));
}

bool text_resembles(const char *typed, const char *name) {
	return within_edits(typed, name, strlen(name) > 4 ? 2 : 1);
}

const char *text_nearest(const char *typed, const struct strlist *names) {
	for (int edits = 0; edits <= 2; edits++)
		for (size_t i = 0; i < names->count; i++)
			if (within_edits(typed, names->items[i], edits) &&
			    text_resembles(typed, names->items[i]))
				return names->items[i];
	for (size_t i = 0; i < names->count && *typed != '\0'; i++)
		if (text_starts_with(names->items[i], typed) || text_starts_with(typed, names->items[i]))
			return names->items[i];
	return NULL;
}
