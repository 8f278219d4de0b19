/* redact.h: masks strings that are shaped like well-known credentials, before a model reads them.
 * Runs in: the supervisor, on hostile input. It stops accidents: a program that wants to show a
 * secret can encode it. */
#pragma once

#include "base/buffer.h"

/* Appends `text`, and returns how many strings it masked. */
size_t redact_add(struct buffer *out, const char *text);
