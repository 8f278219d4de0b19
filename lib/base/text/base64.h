/* base64.h: the standard alphabet, with padding. */
#pragma once

#include "base/buffer.h"

/* The caller frees the text. */
char *base64_encode(const void *bytes, size_t size);
/* Decodes `text` and appends the bytes. Fails if it is not valid base64. */
must_check bool base64_decode(const char *text, struct buffer *into);
