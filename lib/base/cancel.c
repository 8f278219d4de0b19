#include "base/cancel.h"

#include <errno.h>
#include <signal.h>

#include "base/clock.h"

static volatile sig_atomic_t received, is_pending, is_from_terminal;

static void note_signal(int number, siginfo_t *info, void *context) {
	(void)context;
	is_pending = true;
	if (received != 0)
		return;
	received = number;
	is_from_terminal = number == SIGINT && info->si_code == SI_KERNEL;
}

void cancel_install(void) {
	const struct sigaction note = { .sa_sigaction = note_signal, .sa_flags = SA_SIGINFO };
	struct sigaction hangup = { 0 };
	sigaction(SIGINT, &note, NULL);
	sigaction(SIGTERM, &note, NULL);
	sigaction(SIGHUP, NULL, &hangup);
	if (hangup.sa_handler != SIG_IGN) /* Under nohup, SIGHUP stays ignored. */
		sigaction(SIGHUP, &note, NULL);

	signal(SIGCHLD, SIG_DFL); /* If it is ignored, the kernel reaps init before waitpid can. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);

	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

int cancel_signal(void) {
	return received;
}

void cancel_acknowledge(void) {
	is_pending = false;
}

bool cancel_is_pending(void) {
	return is_pending;
}

/* Signals are blocked from the check of `received` until ppoll unblocks them atomically, so one
 * that arrives in between still interrupts the wait. */
int cancel_poll(struct pollfd *fds, size_t count, int64_t deadline) {
	sigset_t all, original;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &original);
	int ready = -1;
	errno = EINTR;
	while (ready < 0 && errno == EINTR && received == 0) {
		const struct timespec left = clock_until(deadline);
		ready = ppoll(fds, count, deadline == INT64_MAX ? NULL : &left, &original);
	}
	const int saved = errno;
	sigprocmask(SIG_SETMASK, &original, NULL);
	for (size_t i = 0; ready < 0 && i < count; i++)
		fds[i].revents = 0;
	errno = saved;
	return ready;
}

void cancel_pass_on(void) {
	if (is_from_terminal && signal(SIGINT, SIG_DFL) != SIG_ERR)
		raise(SIGINT);
}
