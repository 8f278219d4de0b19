/* utf8.h: reads bytes that may not be text. Runs in: the supervisor, on hostile input. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { UTF8_REPLACEMENT = 0xfffd };

struct utf8_char {
	uint32_t point; /* UTF8_REPLACEMENT unless valid */
	size_t size;    /* at least 1: an invalid sequence ends where it goes wrong */
	bool valid;
};

/* `size` must not be 0. */
struct utf8_char utf8_next(const char *bytes, size_t size);
bool utf8_is_valid(const char *bytes, size_t size);
/* Counts characters. Each invalid sequence counts as one. */
size_t utf8_length(const char *bytes, size_t size);
/* Whether a character controls a terminal, reorders text or cannot be seen. */
bool utf8_is_hidden(uint32_t point);

/* For text that was cut mid-character: the number of bytes of the partial character at its end, or
 * at its start. */
size_t utf8_broken_end(const char *bytes, size_t size);
size_t utf8_broken_start(const char *bytes, size_t size);
