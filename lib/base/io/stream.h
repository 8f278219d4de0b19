/* stream.h: reads and writes on the caller's descriptors without blocking.
 * Runs in: the supervisor. It never sets O_NONBLOCK on them, because that flag belongs to the open
 * file, which the caller shares. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* Like read and write, but they fail with EAGAIN instead of waiting. */
ssize_t stream_read(int fd, void *bytes, size_t size);
ssize_t stream_write(int fd, const void *bytes, size_t size);

/* Writes everything, however slow the reader is. Fails with ETIMEDOUT if the reader has taken
 * nothing for two seconds, and either `deadline` has passed or a cancel signal has arrived. */
int stream_write_all(int fd, const void *bytes, size_t size, int64_t deadline);
