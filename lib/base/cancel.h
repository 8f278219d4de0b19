/* cancel.h: records the signals that ask agentrun to stop: SIGINT, SIGTERM and SIGHUP.
 * Runs in: the supervisor. The handlers do not restart system calls, so a blocking call fails with
 * EINTR. To wait without missing a signal that comes just before the call, use cancel_poll. */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Installs the handlers, and resets inherited dispositions and the inherited signal mask. */
void cancel_install(void);
/* The first cancel signal that arrived, or 0. */
int cancel_signal(void);
/* Marks the signals so far as handled: they stopped the program, but its files should still be
 * copied out. Only a further signal makes cancel_is_pending true again. */
void cancel_acknowledge(void);
/* Whether a signal has arrived since the last cancel_acknowledge. */
bool cancel_is_pending(void);
/* Waits like ppoll, and returns the number of ready descriptors, or 0 at `deadline` (a time of
 * clock_now, or INT64_MAX for none). Fails with EINTR only when cancel_signal is set, and at once
 * if it already was. After a failure every `revents` is 0. */
int cancel_poll(struct pollfd *fds, size_t count, int64_t deadline);
/* After Ctrl-C, kills this process with SIGINT, because a shell stops its loop or script only if
 * its child died of that signal. Otherwise it returns. */
void cancel_pass_on(void);
