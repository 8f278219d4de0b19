/* Non-blocking I/O on each kind of blocking descriptor, and waits that a signal ends. */
#include <criterion/criterion.h>
#include <errno.h>
#include <fcntl.h>
#include <pty.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "base/io/stream.h"

static char block[1 << 20];

static void set_up(void) {
	alarm(10); /* A call that blocks kills the test. */
	cancel_install();
}

static void expect_no_blocking(int reader, int writer) {
	char text[8] = "";
	cr_assert(stream_read(reader, text, sizeof text) < 0 && errno == EAGAIN);
	cr_assert_eq(stream_write(writer, "abc", 3), 3);
	for (size_t got = 0; got < 3;) {
		cr_assert_eq(cancel_poll(&(struct pollfd){ reader, POLLIN, 0 }, 1, INT64_MAX), 1);
		const ssize_t size = stream_read(reader, text + got, 3 - got);
		cr_assert_gt(size, 0);
		got += (size_t)size;
	}
	cr_assert_str_eq(text, "abc");
	while (stream_write(writer, block, sizeof block) > 0)
		;
	cr_assert_eq(errno, EAGAIN);
	cr_assert_eq((fcntl(reader, F_GETFL) | fcntl(writer, F_GETFL)) & O_NONBLOCK, 0);
}

static void open_fifo(int ends[2]) {
	char folder[] = "/tmp/agentrun-stream-XXXXXX", path[64];
	cr_assert_not_null(mkdtemp(folder));
	snprintf(path, sizeof path, "%s/fifo", folder);
	cr_assert_eq(mkfifo(path, 0600), 0);
	ends[0] = open(path, O_RDONLY | O_NONBLOCK);
	ends[1] = open(path, O_WRONLY);
	cr_assert(fcntl(ends[0], F_SETFL, 0) == 0 && unlink(path) == 0 && rmdir(folder) == 0);
}

static void open_raw_pty(int ends[2]) {
	struct termios raw = { 0 };
	cfmakeraw(&raw);
	cr_assert_eq(openpty(&ends[0], &ends[1], NULL, &raw, NULL), 0);
}

TestSuite(stream, .init = set_up);

Test(stream, pipes_sockets_and_terminals_do_not_block) {
	int ends[2];
	cr_assert_eq(pipe(ends), 0);
	expect_no_blocking(ends[0], ends[1]);
	cr_assert_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
	expect_no_blocking(ends[0], ends[1]);
	open_fifo(ends);
	expect_no_blocking(ends[0], ends[1]);
	open_raw_pty(ends);
	expect_no_blocking(ends[0], ends[1]);
	open_raw_pty(ends);
	expect_no_blocking(ends[1], ends[0]);
}

Test(stream, files_that_cannot_be_reopened_do_not_block) {
	int fifo[2], pty[2];
	struct rlimit limit;
	open_fifo(fifo);
	open_raw_pty(pty);
	cr_assert_eq(getrlimit(RLIMIT_NOFILE, &limit), 0);
	cr_assert_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 3, limit.rlim_max }), 0);
	expect_no_blocking(fifo[0], fifo[1]);
	expect_no_blocking(pty[0], pty[1]);
	setrlimit(RLIMIT_NOFILE, &limit);
}

Test(stream, errors_are_those_of_a_plain_write) {
	int ends[2];
	open_fifo(ends);
	cr_assert(stream_write(ends[0], "x", 1) < 0 && errno == EBADF);
	close(ends[0]);
	cr_assert(stream_write(ends[1], "x", 1) < 0 && errno == EPIPE);
}

Test(stream, a_stalled_reader_gets_two_seconds_after_a_cancel_signal) {
	int ends[2];
	cr_assert_eq(pipe(ends), 0);
	const int64_t began = clock_now();
	raise(SIGTERM);
	cr_assert(stream_write_all(ends[1], block, sizeof block, INT64_MAX) < 0 && errno == ETIMEDOUT);
	cr_assert_geq(clock_now() - began, 2 * SECOND);
}

Test(stream, cancel_poll_ends_at_its_deadline_or_at_a_signal) {
	const int64_t deadline = clock_now() + 20 * MILLISECOND;
	cr_assert_eq(cancel_poll(NULL, 0, deadline), 0);
	cr_assert_geq(clock_now(), deadline);
	if (fork() == 0) {
		usleep(20000);
		_exit(kill(getppid(), SIGTERM));
	}
	cr_assert(cancel_poll(NULL, 0, INT64_MAX) < 0 && errno == EINTR);
	cr_assert(cancel_poll(NULL, 0, INT64_MAX) < 0 && errno == EINTR);
}
