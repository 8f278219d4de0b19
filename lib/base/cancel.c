#include "base/cancel.h"

#include <signal.h>
#include <stddef.h>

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
	if (hangup.sa_handler != SIG_IGN) /* nohup means it. */
		sigaction(SIGHUP, &note, NULL);

	signal(SIGCHLD, SIG_DFL); /* Ignored, it would have init reaped before it is waited for. */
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

void cancel_pass_on(void) {
	if (is_from_terminal && signal(SIGINT, SIG_DFL) != SIG_ERR)
		raise(SIGINT);
}
