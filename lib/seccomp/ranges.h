/* ranges.h: the part of a filter that allows calls by number alone.
 *
 * libseccomp compares with each number, but most allowed calls are neighbours. The kernel takes
 * time over each instruction whenever it loads a filter, and ranges need a quarter as many. */
#pragma once

#include "base/buffer.h"

enum { RANGES_NUMBERS = 512 };

/* Appends a program that allows those native calls, and falls through for all else. Returns false,
 * and appends nothing, if they are too scattered. */
bool ranges_compile(const bool is_allowed[RANGES_NUMBERS], struct buffer *code);
