/* text.h: small questions about strings. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/strlist.h"

#define TEXT_UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define TEXT_LETTERS TEXT_UPPER "abcdefghijklmnopqrstuvwxyz"
#define TEXT_DIGITS "0123456789"
#define TEXT_ALNUM TEXT_LETTERS TEXT_DIGITS
#define TEXT_MARK "\xef\xbb\xbf" /* the byte-order mark, in UTF-8 */

bool text_equal(const char *a, const char *b);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* Whether `word` is one of the pieces of `list` between `separators`. */
bool text_has_word(const char *list, const char *separators, const char *word);
/* The number after `key` on the first line that starts with it, as in /proc and cgroup files; or
 * -1. An empty key reads the number that the text starts with. */
int64_t text_field(const char *text, const char *key);
/* Decimal digits and nothing else, for a value up to `most`. */
bool text_to_number(const char *text, unsigned most, unsigned *number);
/* Whether any byte is an ASCII control character. */
bool text_has_control(const char *bytes, size_t size);
/* Whether at most 2 edits turn `typed` into `name` (1 if `name` has under 5 characters). */
bool text_resembles(const char *typed, const char *name);
/* Returns the name that `typed` resembles most. Failing that, returns one that starts with `typed`
 * or that `typed` starts with; or NULL. */
const char *text_nearest(const char *typed, const struct strlist *names);
