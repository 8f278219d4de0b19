#include "sandbox/io/terminal.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/io/stream.h"
#include "spec/protocol.h"

/* Colours off, cursor on, and no mouse or paste reports for the caller's shell to read. */
static const char plain_screen[] =
	"\033[0m\033[?25h\033[?1000l\033[?1002l\033[?1003l\033[?1006l\033[?2004l";

/* TCSAFLUSH discards unread input, because the program can send queries whose replies the caller's
 * shell would read as typed. */
static void restore_settings(const struct termios *before) {
	stream_write_all(STDOUT_FILENO, plain_screen, sizeof plain_screen - 1, 0);
	tcsetattr(STDIN_FILENO, TCSAFLUSH, before);
}

/* A helper process that restores the terminal when the pipe closes, so that it is restored even if
 * the supervisor is killed. */
static _Noreturn void run_restorer(int restore_pipe, const struct termios *before) {
	signal(SIGTTOU, SIG_IGN); /* By then the caller's shell may have the foreground. */
	dup2(restore_pipe, 3);
	syscall(SYS_close_range, 4, ~0U, 0);
	(void)TEMP_FAILURE_RETRY(read(3, &(char){ 0 }, 1));
	restore_settings(before);
	_exit(EXIT_SUCCESS);
}

int terminal_take(struct terminal *terminal, int pty, int channel, struct error *err) {
	int ends[2];
	terminal->pty = pty;
	terminal->channel = channel;
	if (tcgetattr(STDIN_FILENO, &terminal->before) < 0 || pipe2(ends, O_CLOEXEC) < 0)
		return error_host(err, "read the terminal's settings");
	const pid_t restorer = fork();
	if (restorer == 0) {
		close(ends[1]);
		run_restorer(ends[0], &terminal->before);
	}
	drop_fd(&ends[0]);
	terminal->restore_pipe = ends[1];
	if (restorer < 0)
		return error_host(err, "start the terminal's guardian");
	terminal->restorer = restorer;
	struct termios raw = terminal->before;
	cfmakeraw(&raw);
	ioctl(STDIN_FILENO, TIOCGWINSZ, &terminal->window);
	if (pty >= 0) {
		tcsetattr(pty, TCSANOW, &terminal->before);
		ioctl(pty, TIOCSWINSZ, &terminal->window);
	}
	return tcsetattr(STDIN_FILENO, TCSADRAIN, &raw) < 0 ? error_host(err, "take the terminal") : 0;
}

void terminal_follow_size(struct terminal *terminal) {
	struct message resize = { .kind = MESSAGE_RESIZE };
	if (terminal->restorer <= 0 || ioctl(STDIN_FILENO, TIOCGWINSZ, &resize.window) < 0 ||
	    memcmp(&resize.window, &terminal->window, sizeof resize.window) == 0)
		return;
	terminal->window = resize.window;
	if (terminal->pty >= 0)
		ioctl(terminal->pty, TIOCSWINSZ, &terminal->window);
	else
		channel_send(terminal->channel, &resize, NULL, &(struct error){ 0 });
}

void terminal_restore(struct terminal *terminal) {
	if (terminal->restorer <= 0)
		return;
	drop_fd(&terminal->restore_pipe);
	(void)TEMP_FAILURE_RETRY(waitpid(terminal->restorer, NULL, 0));
	terminal->restorer = 0;
}
