#include "base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"

void *xcheck(void *memory) {
	static const char message[] = "agentrun: out of memory\n";
	if (memory)
		return memory;
	(void)!write(STDERR_FILENO, message, sizeof message - 1);
	_exit(EXIT_AGENTRUN_ERROR);
}

void *xrealloc(void *memory, size_t count, size_t size) {
	return xcheck(reallocarray(memory, count ? count : 1, size));
}

/* Doubles the capacity whenever `count` is a power of two, and always leaves one spare element, for
 * a terminator. */
void *xgrow(void *array, size_t count, size_t size) {
	return (count & (count - 1)) == 0 ? xrealloc(array, 2 * count + 2, size) : array;
}

char *xstrdup(const char *text) {
	return xcheck(strdup(text));
}

char *xasprintf(const char *format, ...) {
	char *text = NULL;
	va_list args;
	va_start(args, format);
	const int length = vasprintf(&text, format, args);
	va_end(args);
	return xcheck(length < 0 ? NULL : text);
}
