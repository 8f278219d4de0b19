/* text.h: small questions about strings. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

bool text_equal(const char *a, const char *b);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* Whether `word` is one of the pieces of `list` between `separators`. */
bool text_has_word(const char *list, const char *separators, const char *word);
/* The number after `key` on the first line that starts with it, as in /proc and cgroup files; or
 * -1. An empty key reads the number that the text starts with. */
int64_t text_field(const char *text, const char *key);
/* Whether `typed` is within two slips of the keyboard from `name`. */
bool text_resembles(const char *typed, const char *name);
