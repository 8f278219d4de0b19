/* base64.h: the standard alphabet, with padding. */
#pragma once

#include "base/buffer.h"

/* The caller frees the text. */
char *base64_encode(const void *bytes, size_t size);
/* Appends what `text` stands for, unless it is no base64. */
must_check bool base64_decode(const char *text, struct buffer *into);
