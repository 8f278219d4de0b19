#include "base/cancel.h"

#include <signal.h>
#include <stddef.h>

static volatile sig_atomic_t received;

static void note_signal(int number) {
	if (received == 0)
		received = number;
}

void cancel_install(void) {
	const struct sigaction note = { .sa_handler = note_signal };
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
