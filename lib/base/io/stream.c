#include "base/io/stream.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "base/alloc.h"
#include "base/cancel.h"
#include "base/clock.h"

#define READER_GRACE (2 * SECOND)
enum { TERMINAL_STEP = 128 };

static mode_t file_type(int fd) {
	struct stat info;
	return fstat(fd, &info) < 0 ? 0 : info.st_mode & S_IFMT;
}

static int open_nonblocking(const char *path, int mode) {
	return open(path, mode | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

/* Opens the terminal behind `fd` again, if `path` leads to that same terminal. */
static int reopen_terminal(int fd, const char *path, int mode) {
	unsigned wanted, found, pty_number;
	/* Opening a pty's master again would create a new pty. */
	if (ioctl(fd, TIOCGDEV, &wanted) < 0 || ioctl(fd, TIOCGPTN, &pty_number) == 0)
		return -1;
	auto_close int copy = open_nonblocking(path, mode);
	return copy >= 0 && ioctl(copy, TIOCGDEV, &found) == 0 && found == wanted ? take_fd(&copy) : -1;
}

/* Returns a private, non-blocking open file for the pipe or terminal behind `fd`. Returns -1 for
 * any other file, and for one that this user may not open. */
static int reopen(int fd, mode_t type, int mode) {
	const int granted = fcntl(fd, F_GETFL) & O_ACCMODE;
	if ((type != S_IFIFO && type != S_IFCHR) || (granted != mode && granted != O_RDWR))
		return -1;
	auto_free char *path = xasprintf("/proc/self/fd/%d", fd);
	if (type == S_IFIFO)
		return open_nonblocking(path, mode);
	const int copy = reopen_terminal(fd, path, mode);
	/* After su, the terminal belongs to another user, but /dev/tty still opens it. */
	return copy >= 0 ? copy : reopen_terminal(fd, "/dev/tty", mode);
}

/* Sets errno to EAGAIN if it is not ready. */
static bool is_ready(int fd, short event) {
	const int count = poll(&(struct pollfd){ fd, event, 0 }, 1, 0);
	errno = EAGAIN;
	return count > 0;
}

/* Writes to a blocking descriptor only as much as POLLOUT promises room for: PIPE_BUF bytes in a
 * pipe, and in a terminal one kernel buffer of at least 256 bytes, where each newline may become
 * two. It blocks only if another writer takes that room first. */
static ssize_t write_while_ready(int fd, mode_t type, const char *bytes, size_t size) {
	const size_t step = type == S_IFIFO ? PIPE_BUF : isatty(fd) ? TERMINAL_STEP : size;
	size_t done = 0;
	while (done < size) {
		const ssize_t written =
			is_ready(fd, POLLOUT) ? write(fd, bytes + done, MIN(step, size - done)) : -1;
		if (written <= 0)
			return done > 0 ? (ssize_t)done : written;
		done += (size_t)written;
	}
	return (ssize_t)done;
}

/* RWF_NOWAIT works on unnamed pipes since Linux 6.4, and not on named ones. */
static bool is_nowait_unsupported(ssize_t outcome) {
	return outcome < 0 && (errno == EOPNOTSUPP || errno == ENOSYS);
}

static ssize_t interrupt_as_eagain(ssize_t outcome) {
	if (outcome < 0 && errno == EINTR)
		errno = EAGAIN;
	return outcome;
}

ssize_t stream_read(int fd, void *bytes, size_t size) {
	const mode_t type = file_type(fd);
	if (type == S_IFSOCK)
		return recv(fd, bytes, size, MSG_DONTWAIT);
	if (type == S_IFIFO) {
		const ssize_t got = preadv2(fd, &(struct iovec){ bytes, size }, 1, -1, RWF_NOWAIT);
		if (!is_nowait_unsupported(got))
			return got;
	}
	auto_close int copy = reopen(fd, type, O_RDONLY);
	if (copy >= 0)
		return interrupt_as_eagain(read(copy, bytes, size));
	return is_ready(fd, POLLIN) ? interrupt_as_eagain(read(fd, bytes, size)) : -1;
}

ssize_t stream_write(int fd, const void *bytes, size_t size) {
	const mode_t type = file_type(fd);
	if (type == S_IFSOCK)
		return send(fd, bytes, size, MSG_DONTWAIT);
	/* A descriptor that cannot be written may never poll as writable, so let write refuse it. */
	if ((fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY)
		return write(fd, bytes, size);
	if (type == S_IFIFO) {
		struct iovec vector = { .iov_len = size };
		memcpy(&vector.iov_base, &bytes, sizeof bytes); /* A cast would drop the const. */
		const ssize_t written = pwritev2(fd, &vector, 1, -1, RWF_NOWAIT);
		if (!is_nowait_unsupported(written))
			return written;
	}
	auto_close int copy = reopen(fd, type, O_WRONLY);
	return interrupt_as_eagain(copy >= 0 ? write(copy, bytes, size)
	                                     : write_while_ready(fd, type, bytes, size));
}

/* Fails with ETIMEDOUT if the time to wait has already run out. */
static int wait_for_reader(int fd, int64_t progress_at, int64_t deadline) {
	struct pollfd output = { fd, POLLOUT, 0 };
	const bool is_cancelled = cancel_signal() != 0;
	const int64_t give_up_at = MAX(progress_at + READER_GRACE, is_cancelled ? 0 : deadline);
	if (clock_now() >= give_up_at) {
		errno = ETIMEDOUT;
		return -1;
	}
	const struct timespec left = clock_until(give_up_at);
	const int ready =
		is_cancelled ? ppoll(&output, 1, &left, NULL) : cancel_poll(&output, 1, give_up_at);
	return ready < 0 && errno != EINTR ? -1 : 0;
}

int stream_write_all(int fd, const void *bytes, size_t size, int64_t deadline) {
	const char *next = bytes;
	int64_t progress_at = clock_now();
	while (size > 0) {
		const ssize_t written = stream_write(fd, next, size);
		if (written < 0 && errno != EAGAIN)
			return -1;
		if (written > 0) {
			next += written;
			size -= (size_t)written;
			progress_at = clock_now();
		} else if (wait_for_reader(fd, progress_at, deadline) < 0) {
			return -1;
		}
	}
	return 0;
}
