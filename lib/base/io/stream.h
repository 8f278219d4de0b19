/* stream.h: reads and writes on the caller's descriptors that never block for long.
 * Runs in: the supervisor. O_NONBLOCK is no answer: the caller shares the flag, and would find it
 * changed. A timer interrupts the call instead, which works on every kind of file. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* As read and write, but EAGAIN where those would wait. */
ssize_t stream_read(int fd, void *bytes, size_t size);
ssize_t stream_write(int fd, const void *bytes, size_t size);

/* Writes everything, however slow the reader. One that stops reading is waited for until
 * `deadline` and for a moment more; then the write fails with ETIMEDOUT. */
int stream_write_all(int fd, const void *bytes, size_t size, int64_t deadline);
