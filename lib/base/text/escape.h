/* escape.h: turns any bytes into valid UTF-8 in which every character can be seen.
 * Runs in: the supervisor, on hostile input. Invalid bytes become U+FFFD. */
#pragma once

#include "base/buffer.h"

/* The inside of a JSON string, without its quotes. */
void escape_json(struct buffer *out, const char *bytes, size_t size);
/* One line for a terminal. */
void escape_line(struct buffer *out, const char *text);
