/* buffer.h: a growing run of bytes. A zeroed buffer is empty; once written, a NUL follows it. */
#pragma once

#include "base/alloc.h"

struct buffer {
	char *data;
	size_t size;
	size_t capacity;
};

/* Makes room for `size` more bytes, and the NUL after them. */
void buffer_reserve(struct buffer *buffer, size_t size);
void buffer_add(struct buffer *buffer, const void *bytes, size_t size);
void buffer_add_text(struct buffer *buffer, const char *text);
printf_like(2) void buffer_printf(struct buffer *buffer, const char *format, ...);
/* Shortens the buffer to `size` bytes. */
void buffer_cut(struct buffer *buffer, size_t size);
/* Removes the first `size` bytes, which it must have. */
void buffer_drop_start(struct buffer *buffer, size_t size);
/* The contents as a string; never NULL. */
const char *buffer_text(const struct buffer *buffer);
void buffer_free(struct buffer *buffer);

#define auto_buffer __attribute__((cleanup(buffer_free)))
