#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

void buffer_reserve(struct buffer *buffer, size_t size) {
	if (size < buffer->capacity - buffer->size)
		return;
	buffer->capacity = MAX(2 * buffer->capacity, buffer->size + size + 64);
	buffer->data = xrealloc(buffer->data, buffer->capacity, 1);
	buffer->data[buffer->size] = '\0';
}

void buffer_add(struct buffer *buffer, const void *bytes, size_t size) {
	buffer_reserve(buffer, size);
	if (size > 0)
		memcpy(buffer->data + buffer->size, bytes, size);
	buffer->size += size;
	buffer->data[buffer->size] = '\0';
}

void buffer_add_text(struct buffer *buffer, const char *text) {
	buffer_add(buffer, text, strlen(text));
}

void buffer_printf(struct buffer *buffer, const char *format, ...) {
	auto_free char *text = NULL;
	va_list args;
	va_start(args, format);
	const int length = vasprintf(&text, format, args);
	va_end(args);
	buffer_add(buffer, xcheck(length < 0 ? NULL : text), (size_t)length);
}

void buffer_cut(struct buffer *buffer, size_t size) {
	if (size >= buffer->size)
		return;
	buffer->size = size;
	buffer->data[size] = '\0';
}

void buffer_drop_start(struct buffer *buffer, size_t size) {
	if (size == 0)
		return;
	memmove(buffer->data, buffer->data + size, buffer->size - size);
	buffer_cut(buffer, buffer->size - size);
}

const char *buffer_text(const struct buffer *buffer) {
	return buffer->data ? buffer->data : "";
}

void buffer_free(struct buffer *buffer) {
	free(buffer->data);
	*buffer = (struct buffer){ 0 };
}
