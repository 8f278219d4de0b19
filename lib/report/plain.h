/* plain.h: reduces a program's output to visible text, so that it can hide nothing from a reader.
 * Runs in: the supervisor, on hostile input. */
#pragma once

#include "base/buffer.h"

/* Appends valid UTF-8 with no terminal escape, and no control or invisible character but line ends
 * and tabs. A carriage return becomes a line end, so that it hides nothing. Returns whether
 * anything was taken out or replaced. */
bool plain_add(struct buffer *out, const char *bytes, size_t size);
