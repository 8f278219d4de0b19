/* Init's command loop, driven over its real protocol. It runs as PID 1 of a PID namespace of its
 * own, because it kills every process that it can see. */
#include <criterion/criterion.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/io/file.h"
#include "init/commands.h"
#include "spec/command.h"

static int channel;
static pid_t init;

static void serve(int end) {
	struct message failure = { .kind = MESSAGE_FAILED };
	struct error ignored;
	if (getpid() != 1)
		_exit(2);
	if (commands_serve(&(struct command_server){ .channel = end }, &failure.failure.error) == 0)
		_exit(0);
	channel_send(end, &failure, NULL, &ignored);
	_exit(1);
}

static void start_init(void) {
	int ends[2];
	cr_assert_eq(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends), 0);
	init = (pid_t)syscall(SYS_clone, CLONE_NEWUSER | CLONE_NEWPID | SIGCHLD, 0, 0, 0, 0);
	if (init < 0)
		cr_skip_test("this host allows no user namespace");
	close(ends[init == 0 ? 0 : 1]);
	if (init == 0)
		serve(ends[1]);
	channel = ends[0];
}

TestSuite(init, .init = start_init, .timeout = 30);

static void send_plain(enum message_kind kind, unsigned flags) {
	struct error err;
	const struct message message = { kind, .start = { .flags = flags, .deadline = INT64_MAX } };
	cr_assert_eq(channel_send(channel, &message, NULL, &err), 0, "%s", err.message);
}

/* Returns the pipe that takes the command's output. Its input is "typed\n". */
static int send_exec(const char *program, const char *script, unsigned flags, int64_t deadline) {
	auto_buffer struct buffer bytes = { 0 };
	struct command command = { 0 };
	struct error err;
	int output[2];
	strlist_add(&command.argv, program);
	strlist_add(&command.argv, "-c");
	strlist_add(&command.argv, script);
	strlist_split(&command.env, "PATH=/usr/bin:/bin WORD=given", " ");
	command_encode(&command, &bytes);
	command_free(&command);
	cr_assert_eq(pipe2(output, O_CLOEXEC), 0);
	auto_fd_list struct fd_list fds = { { file_open_holding(bytes.data, bytes.size),
		                                  file_open_holding("typed\n", 6), output[1],
		                                  dup(output[1]) },
		                                EXEC_FD_COUNT };
	const struct message message = {
		MESSAGE_EXEC,
		.start = { .size = bytes.size, .flags = flags, .deadline = deadline },
	};
	cr_assert_eq(channel_send(channel, &message, &fds, &err), 0, "%s", err.message);
	return output[0];
}

static struct message expect(enum message_kind kind) {
	struct message message;
	struct error err;
	cr_assert_eq(channel_receive(channel, &message, NULL, &err), 0, "%s", err.message);
	cr_assert_eq(message.kind, kind);
	return message;
}

/* The read ends only once init and all of the command's processes have closed the pipe. */
static void expect_exit(int output, int wait_status, const char *text) {
	auto_buffer struct buffer printed = { 0 };
	cr_assert_eq(expect(MESSAGE_EXITED).ending.wait_status, wait_status);
	cr_assert_eq(file_read_all(output, 4096, &printed), 0);
	cr_assert_str_eq(buffer_text(&printed), text);
	close(output);
}

static void expect_init_exits(int code) {
	int status = -1;
	cr_assert_eq(waitpid(init, &status, 0), init);
	cr_assert_eq(status, W_EXITCODE(code, 0));
}

Test(init, runs_commands_in_turn_each_with_its_own_streams_until_the_last) {
	expect_exit(send_exec("sh", "echo $WORD; exit 3", 0, INT64_MAX), W_EXITCODE(3, 0), "given\n");
	expect_exit(send_exec("sh", "cat", COMMAND_NO_STDIN, INT64_MAX), 0, "");
	expect_exit(send_exec("sh", "cat", COMMAND_LAST, INT64_MAX), 0, "typed\n");
	expect_init_exits(0);
}

Test(init, a_commands_background_processes_end_with_it) {
	expect_exit(send_exec("sh", "(sleep 20; echo late) & echo early", 0, INT64_MAX), 0, "early\n");
	close(channel);
	expect_init_exits(0);
}

Test(init, a_deadline_or_a_kill_ends_the_command_and_not_init) {
	expect_exit(send_exec("sh", "sleep 20", 0, clock_now() + 50 * MILLISECOND), SIGKILL, "");
	const int output = send_exec("sh", "sleep 20", 0, INT64_MAX);
	send_plain(MESSAGE_KILL, 0);
	expect_exit(output, SIGKILL, "");
	send_plain(MESSAGE_KILL, 0); /* One that comes too late must not hit the next command. */
	expect_exit(send_exec("sh", "sleep 0.05; echo alive", COMMAND_LAST, INT64_MAX), 0, "alive\n");
	expect_init_exits(0);
}

Test(init, a_command_that_stops_itself_waits_for_continue) {
	const int output = send_exec("sh", "kill -STOP $$; echo resumed", COMMAND_MAY_STOP, INT64_MAX);
	expect(MESSAGE_STOPPED);
	send_plain(MESSAGE_CONTINUE, COMMAND_LAST);
	expect_exit(output, 0, "resumed\n");
	expect_init_exits(0);
}

Test(init, a_stop_is_not_reported_unless_it_was_asked_for) {
	expect_exit(send_exec("sh", "kill -STOP $$", COMMAND_LAST, clock_now() + 200 * MILLISECOND),
	            SIGKILL, "");
	expect_init_exits(0);
}

Test(init, a_missing_command_is_a_failure) {
	close(send_exec("no-such-command", "", 0, INT64_MAX));
	cr_assert_eq(expect(MESSAGE_FAILED).failure.error.code, ERROR_NOT_FOUND);
	expect_init_exits(1);
}

Test(init, a_message_out_of_turn_is_a_failure) {
	send_plain(MESSAGE_CONTINUE, 0);
	cr_assert_eq(expect(MESSAGE_FAILED).failure.error.code, ERROR_HOST);
	expect_init_exits(1);
}
