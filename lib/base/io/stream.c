#include "base/io/stream.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/clock.h"

enum { RECHECK_MS = 100 };
#define LONGEST_BLOCK (5 * MILLISECOND)
#define READER_GRACE (2 * SECOND)

static void wake(int number) {
	(void)number;
}

/* The timer and the signal are not alarm(2)'s, which belong to the caller. A fork has no timers. */
static void interrupt_every(int64_t period) {
	static timer_t timer;
	static pid_t owner;
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGURG };
	const pid_t self = getpid();
	if (owner != self && sigaction(SIGURG, &(struct sigaction){ .sa_handler = wake }, NULL) == 0 &&
	    timer_create(CLOCK_MONOTONIC, &event, &timer) == 0)
		owner = self;
	if (owner == self)
		timer_settime(timer, 0, &(struct itimerspec){ { 0, period }, { 0, period } }, NULL);
}

/* It repeats, in case the first signal comes before the call has begun. */
static void start_interrupting(void) {
	interrupt_every(LONGEST_BLOCK);
}

static ssize_t stop_interrupting(ssize_t outcome) {
	const int saved = errno == EINTR ? EAGAIN : errno;
	interrupt_every(0);
	errno = saved;
	return outcome;
}

ssize_t stream_read(int fd, void *bytes, size_t size) {
	start_interrupting();
	return stop_interrupting(read(fd, bytes, size));
}

ssize_t stream_write(int fd, const void *bytes, size_t size) {
	start_interrupting();
	return stop_interrupting(write(fd, bytes, size));
}

int stream_write_all(int fd, const void *bytes, size_t size, int64_t deadline) {
	const char *next = bytes;
	int64_t progress_at = clock_now();
	while (size > 0) {
		const ssize_t written = stream_write(fd, next, size);
		if (written < 0 && errno != EAGAIN)
			return -1;
		const int64_t now = clock_now();
		if (written > 0) {
			next += written;
			size -= (size_t)written;
			progress_at = now;
		} else if (now > progress_at + READER_GRACE && (now > deadline || cancel_signal())) {
			errno = ETIMEDOUT;
			return -1;
		} else {
			poll(&(struct pollfd){ fd, POLLOUT, 0 }, 1, RECHECK_MS);
		}
	}
	return 0;
}
