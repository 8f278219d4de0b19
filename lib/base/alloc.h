/* alloc.h: allocation that cannot fail, and scope-bound owners of memory and descriptors.
 * Runs in: every process. Running out of memory ends the process, and with it the run. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <unistd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define must_check __attribute__((warn_unused_result))
#define printf_like(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* Keeps errno, so that a cleanup cannot change the reason for a failure. */
static inline void drop_fd(int *fd) {
	const int saved = errno;
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

static inline void drop_memory(void *owner) {
	free(*(void **)owner);
}

/* Transfers ownership: returns the descriptor and sets *fd to -1, so its cleanup does not close
 * it. */
static inline int take_fd(int *fd) {
	const int taken = *fd;
	*fd = -1;
	return taken;
}

#define auto_close __attribute__((cleanup(drop_fd), unused))
#define auto_free __attribute__((cleanup(drop_memory)))

/* Returns `memory`, the result of another allocator, or exits if that is NULL. */
__attribute__((returns_nonnull)) void *xcheck(void *memory);
__attribute__((returns_nonnull)) void *xrealloc(void *memory, size_t count, size_t size);
__attribute__((returns_nonnull)) char *xstrdup(const char *text);
__attribute__((returns_nonnull)) printf_like(1) char *xasprintf(const char *format, ...);
/* Makes room for one more in an array of `count`, whose capacity is implied by that count. */
__attribute__((returns_nonnull)) void *xgrow(void *array, size_t count, size_t size);
