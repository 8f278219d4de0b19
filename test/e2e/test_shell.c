/* agentrun shell, through a real pty. */
#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/buffer.h"
#include "base/strlist.h"
#include "base/text/text.h"
#include "harness.h"

struct session {
	pid_t pid;
	int master, slave;
	struct termios before;
	struct buffer screen;
};

/* Forgets the screen up to the end of `text`. */
static void expect_screen(struct session *session, const char *text) {
	const char *found;
	while (!(found = strstr(buffer_text(&session->screen), text))) {
		char bytes[512];
		cr_assert_eq(poll(&(struct pollfd){ session->master, POLLIN, 0 }, 1, 60000), 1,
		             "no '%s' in: %s", text, buffer_text(&session->screen));
		const ssize_t size = read(session->master, bytes, sizeof bytes);
		cr_assert_gt(size, 0);
		buffer_add(&session->screen, bytes, (size_t)size);
	}
	const char *rest = xstrdup(found + strlen(text));
	buffer_cut(&session->screen, 0);
	buffer_add_text(&session->screen, rest);
}

static void type(struct session *session, const char *keys, const char *answer) {
	cr_assert_eq(write(session->master, keys, strlen(keys)), (ssize_t)strlen(keys));
	expect_screen(session, answer);
}

/* The terminal is not agentrun's controlling one, so that it outlives agentrun unchanged. */
static struct session open_shell(const char *options) {
	struct session session = { 0 };
	struct strlist argv = { 0 };
	cr_assert_eq(openpty(&session.master, &session.slave, NULL, NULL,
	                     &(struct winsize){ .ws_row = 30, .ws_col = 90 }),
	             0);
	tcgetattr(session.slave, &session.before);
	strlist_split(&argv,
	              xasprintf("%s shell -e PS1=READY> %s %s", helper_path("agentrun"),
	                        setting("OPTIONS"), options),
	              " ");
	session.pid = fork();
	if (session.pid == 0) {
		for (int fd = 0; fd < 3; fd++)
			dup2(session.slave, fd);
		close_range(3, ~0U, 0);
		_exit(execv(argv.items[0], argv.items));
	}
	expect_screen(&session, "READY>");
	return session;
}

static int close_shell(const struct session *session) {
	int status = 0;
	struct termios now = { 0 };
	waitpid(session->pid, &status, 0);
	for (int i = 0;
	     i < 1000 && (tcgetattr(session->slave, &now), now.c_lflag != session->before.c_lflag); i++)
		usleep(10000);
	cr_assert(now.c_lflag == session->before.c_lflag && now.c_oflag == session->before.c_oflag,
	          "the terminal stayed raw");
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

Test(shell, has_a_pty_of_its_own_that_follows_the_window) {
	struct session session = open_shell("");
	type(&session, "stty size; ls /dev/pts | xargs\r", "30 90\r\n0 ptmx\r\n");
	ioctl(session.master, TIOCSWINSZ, &(struct winsize){ .ws_row = 41, .ws_col = 101 });
	type(&session, "until stty size | grep 101; do sleep .1; done\r", "41 101\r\n");
	type(&session, "exit 3\r", "0 refused, 0 changed");
	cr_assert_eq(close_shell(&session), 3);
}

Test(shell, has_job_control) {
	struct session session = open_shell("");
	type(&session, xasprintf("sleep %s\r", marker()), "sleep");
	await_sleeper();
	type(&session, "\032", "Stopped");
	type(&session, "kill -9 %1; wait; sh -c 'echo up$((6*7)); exec cat'\r", "up42\r\n");
	type(&session, "\003", "READY>");
	type(&session, "echo status $?\r", "status 130");
	type(&session, "exit\r", "changed");
	close_shell(&session);
}

Test(shell, tells_what_was_refused_and_what_changed_and_has_no_deadline) {
	scratch_file("ws/old", "");
	struct session session =
		open_shell(xasprintf("-w %s/ws --apply --result %s/r", scratch(), scratch()));
	type(&session, "unshare -U true; rm old; touch $'new\\e[2J'; exit 1\r", "2 changed");
	if (records_calls())
		expect_screen(&session, "refused  unshare (1)");
	expect_screen(&session, "added    new\\u001b[2J\r\ndeleted  old");
	close_shell(&session);
	const struct run result = shell("test -e ws/old || cat r");
	expect_json(result, "audit.limits.timeout_ms", "null");
}

Test(shell, restores_the_terminal_on_every_ending) {
	static const int signals[] = { SIGTERM, SIGKILL };
	for (size_t i = 0; i < COUNT_OF(signals); i++) {
		const struct session session = open_shell("");
		struct termios during;
		tcgetattr(session.slave, &during);
		cr_assert_not(during.c_lflag & ICANON);
		kill(session.pid, signals[i]);
		cr_assert_eq(close_shell(&session), 128 + signals[i]);
	}
	struct session capped = open_shell("-m 32M");
	type(&capped, "dd if=/dev/zero of=/dev/null bs=128M count=20\r", "--memory");
	cr_assert_eq(close_shell(&capped), 124);
}

Test(shell, ends_when_its_terminal_goes_away) {
	signal(SIGHUP, SIG_DFL);
	const struct session session = open_shell("-t 60");
	int status = 0;
	close(session.master);
	waitpid(session.pid, &status, 0);
	cr_assert_eq(status, W_EXITCODE(128 + SIGHUP, 0), "wait status %#x", status);
}

/* The test above meets this for an instant at most; a master with no slave stays that way. */
Test(shell, a_terminal_that_reads_as_eio_is_input_that_has_ended) {
	int master, slave;
	cr_assert_eq(openpty(&master, &slave, NULL, NULL, NULL), 0);
	cr_assert(write(slave, "last", 4) == 4 && close(slave) == 0);
	const pid_t child = fork();
	if (child == 0) {
		dup2(master, STDIN_FILENO);
		dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
		const char *agentrun = helper_path("wrapped/agentrun");
		_exit(execl(agentrun, agentrun, "--stdin", "-", "--", "grep", "last", NULL));
	}
	int status = -1;
	waitpid(child, &status, 0);
	cr_assert_eq(status, 0);
}

Test(shell, needs_a_terminal) {
	const struct run run = COMMAND(helper_path("agentrun"), "shell");
	expect_that(run, run.exit == 125 && strstr(run.complained, "needs a terminal"));
}
