#include "base/stream.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/clock.h"

enum { LONGEST_BLOCK_US = 5000, RECHECK_MS = 100 };
#define READER_GRACE (2 * SECOND)

static void wake(int number) {
	(void)number;
}

static void start_interrupting(void) {
	static bool installed;
	if (!installed)
		installed = sigaction(SIGALRM, &(struct sigaction){ .sa_handler = wake }, NULL) == 0;
	/* It repeats, in case the first signal comes before the call has begun. */
	const struct timeval period = { .tv_usec = LONGEST_BLOCK_US };
	if (installed)
		setitimer(ITIMER_REAL, &(struct itimerval){ period, period }, NULL);
}

static ssize_t stop_interrupting(ssize_t outcome) {
	const int saved = errno == EINTR ? EAGAIN : errno;
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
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
