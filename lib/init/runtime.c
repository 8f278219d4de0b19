#include "init/runtime.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/io/file.h"
#include "base/path.h"
#include "init/commands.h"
#include "init/guest/report.h"
#include "init/nest.h"
#include "seccomp/filter.h"
#include "spec/command.h"
#include "spec/layout.h"
#include "spec/mount_plan.h"
#include "spec/wire.h"

enum slot { SLOT_CHANNEL, SLOT_LINK, SLOT_CONSOLE, SLOT_STDIN, SLOT_COUNT };
enum { CONSOLE_MAX = 4096 };

static struct {
	int link;
	int console;                /* the runtime's own output, and a guest kernel's */
	struct buffer console_text; /* the first few KiB of the console's output */
	int peek[2];                /* for looking at the input without taking it */
	size_t offered;             /* bytes of input sent to the guest and not yet acknowledged */
	bool has_input;
	bool is_running;
	struct start start; /* of the latest command */
} runtime;

static void read_console(void) {
	char chunk[CONSOLE_MAX];
	const ssize_t size = read(runtime.console, chunk, sizeof chunk);
	if (size == 0)
		drop_fd(&runtime.console);
	if (size > 0 && runtime.console_text.size < CONSOLE_MAX)
		buffer_add(&runtime.console_text, chunk, (size_t)size);
}

/* Drains the runtime's output until it is quiet for 200 ms, and quotes the first line. */
static int explain_no_guest(const struct init_state *init, struct error *err) {
	while (runtime.console >= 0 && runtime.console_text.size < CONSOLE_MAX &&
	       poll(&(struct pollfd){ runtime.console, POLLIN, 0 }, 1, 200) > 0)
		read_console();
	const char *said = buffer_text(&runtime.console_text), *own = strstr(said, "agentrun: ");
	said = own ? own + strlen("agentrun: ") : said + strspn(said, "\r\n");
	error_set(err, ERROR_HOST, "%s did not start its guest: %.*s",
	          basename(init->spec->runtime.path), (int)MIN(strcspn(said, "\r\n"), 350), said);
	return error_hint(err, init->spec->runtime.uses_kvm
	                           ? "if this host's KVM does not work, add --accel tcg"
	                           : "agentrun doctor tells which kinds work here");
}

static int spawn(const struct init_state *init, struct error *err) {
	auto_strlist struct strlist command = wire_list(&init->plan, PLAN_COMMAND), env = { 0 };
	int link[2], console[2];
	strlist_add(&env, "PATH=" LAYOUT_SYSTEM_PATH);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, link) < 0 ||
	    pipe2(console, O_CLOEXEC) < 0 || pipe2(runtime.peek, O_CLOEXEC) < 0)
		return error_host(err, "make the guest's link");
	const pid_t child = fork();
	if (child == 0) {
		if (dup2(link[1], STDIN_FILENO) >= 0 && dup2(console[1], STDOUT_FILENO) >= 0 &&
		    dup2(console[1], STDERR_FILENO) >= 0 &&
		    (!init->spec->runtime.nests || nest_prepare() == 0))
			execve(command.items[0], command.items, env.items);
		dprintf(STDERR_FILENO, "%s\n", strerror(errno));
		_exit(EXIT_FAILURE);
	}
	close(link[1]);
	close(console[1]);
	runtime.link = link[0];
	runtime.console = console[0];
	return child < 0 ? error_host(err, "start %s", init->spec->runtime.path) : 0;
}

static int send_setup(const struct init_state *init, const struct filter *filter) {
	const struct sandbox_spec *spec = init->spec;
	struct guest_setup setup = { spec->limits, .has_network = network_is_granted(&spec->network) };
	auto_buffer struct buffer words = { 0 };
	wire_add(&words, WORD_WORKDIR, spec->workdir);
	for (size_t i = 0; i < spec->grants.count; i++)
		if (!path_is_within(spec->workdir, spec->grants.items[i].target))
			wire_add(&words, WORD_MOUNT, spec->grants.items[i].target);
	clock_gettime(CLOCK_REALTIME, &setup.now);
	if (link_send(runtime.link, FRAME_SETUP, &setup, sizeof setup) < 0 ||
	    link_send(runtime.link, FRAME_FILTER, filter->code, filter->length * sizeof *filter->code) <
	        0)
		return -1;
	return link_send(runtime.link, FRAME_WORDS, words.data, words.size);
}

static bool await_frame(enum frame_kind wanted, struct buffer *bytes) {
	struct pollfd slots[] = { { runtime.link, POLLIN, 0 }, { runtime.console, POLLIN, 0 } };
	enum frame_kind kind;
	while (poll(slots, COUNT_OF(slots), -1) > 0 && !slots[0].revents) {
		read_console();
		slots[1].fd = runtime.console;
	}
	return link_receive(runtime.link, &kind, bytes, LINK_CHUNK) == 0 && kind == wanted;
}

int runtime_start(const struct init_state *init, const struct filter *filter, struct error *err) {
	auto_buffer struct buffer bytes = { 0 };
	struct message message;
	if (spawn(init, err) < 0)
		return -1;
	if (!await_frame(FRAME_HELLO, &bytes) || send_setup(init, filter) < 0 ||
	    !await_frame(FRAME_MESSAGE, &bytes) || !report_read(&bytes, &message))
		return explain_no_guest(init, err);
	if (message.kind == MESSAGE_READY)
		return 0;
	*err = message.failure.error;
	return message.kind == MESSAGE_FAILED ? -1 : explain_no_guest(init, err);
}

/* SIGALRM enforces the deadline, so that it holds even while init is blocked writing to a stopped
 * supervisor. */
static void end_guest(int number) {
	(void)number;
	kill(-1, SIGKILL);
}

static int report_exit(const struct init_state *init, struct ending ending, bool kills,
                       struct error *err) {
	ending.at = clock_now();
	if (kills)
		commands_kill_all();
	return channel_send(init->channel, &(struct message){ MESSAGE_EXITED, .ending = ending }, NULL,
	                    err);
}

/* The guest is hostile, so it is not asked to end a command: the runtime is killed. Returns 1. */
static int kill_guest(const struct init_state *init, struct error *err) {
	const struct ending killed = { .wait_status = SIGKILL, .cpu_time = -1, .max_rss = -1 };
	return report_exit(init, killed, true, err) < 0 ? -1 : 1;
}

/* Init relays the command's streams, so it takes them as its own. */
static int forward_command(const struct fd_list *fds) {
	auto_buffer struct buffer bytes = { 0 };
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (dup2(fds->fds[EXEC_STDIO + fd], fd) < 0)
			return -1;
	return file_read_all(fds->fds[EXEC_COMMAND], SIZE_MAX, &bytes) < 0
	           ? -1
	           : link_send(runtime.link, FRAME_COMMAND, bytes.data, bytes.size);
}

/* Returns 1 once the guest is dead. */
static int handle_supervisor(const struct init_state *init, struct error *err) {
	auto_fd_list struct fd_list fds = { 0 };
	struct message message;
	if (channel_receive(init->channel, &message, &fds, err) < 0)
		return 1;
	if (message.kind != MESSAGE_EXEC && message.kind != MESSAGE_CONTINUE)
		return kill_guest(init, err);
	runtime.start = message.start;
	runtime.is_running = true;
	runtime.has_input = !(message.start.flags & (COMMAND_NO_STDIN | COMMAND_MAY_STOP));
	message.start.deadline = INT64_MAX; /* The guest has a clock of its own. */
	const struct itimerval alarm = { .it_value = clock_interval_until(
										 MAX(runtime.start.deadline, clock_now() + MILLISECOND)) };
	if (setitimer(ITIMER_REAL, &alarm, NULL) < 0 ||
	    (fds.count == EXEC_FD_COUNT && forward_command(&fds) < 0) ||
	    link_send(runtime.link, FRAME_MESSAGE, &message, sizeof message) < 0)
		return error_host(err, "start the program in the guest");
	return 0;
}

/* Input stays in the pipe until the guest says that the program has read it. The supervisor's
 * count of unread bytes is then right. */
static void offer_input(void) {
	char chunk[LINK_CHUNK];
	ssize_t size = tee(STDIN_FILENO, runtime.peek[1], sizeof chunk, SPLICE_F_NONBLOCK);
	if (size < 0)
		return;
	size = size > 0 ? read(runtime.peek[0], chunk, sizeof chunk) : 0;
	runtime.has_input = size > 0;
	runtime.offered = size > 0 ? (size_t)size : 0;
	link_send(runtime.link, FRAME_INPUT, chunk, runtime.offered);
}

static bool take_input(const struct buffer *bytes) {
	char chunk[LINK_CHUNK];
	uint32_t taken;
	if (!link_unpack(bytes, &taken, sizeof taken) || runtime.offered == 0 ||
	    taken > runtime.offered)
		return false;
	runtime.offered = 0;
	return read(STDIN_FILENO, chunk, taken) == (ssize_t)taken;
}

static void pass_output(enum frame_kind kind, const struct buffer *bytes) {
	static bool is_unwanted[2];
	const bool is_errors = kind == FRAME_STDERR;
	if (is_unwanted[is_errors] ||
	    file_write_all(STDOUT_FILENO + is_errors, bytes->data, bytes->size) == 0)
		return;
	is_unwanted[is_errors] = true;
	link_send(runtime.link, FRAME_CLOSE, &(uint32_t){ kind }, sizeof(uint32_t));
}

/* Returns 1 after the last command. A guest can lie that a command has ended, so the timer stays
 * armed after an EXITED, and the last EXITED is passed on only when the runtime is dead. */
static int forward_report(const struct init_state *init, const struct message *message,
                          struct error *err) {
	const bool is_stop =
		message->kind == MESSAGE_STOPPED && (runtime.start.flags & COMMAND_MAY_STOP);
	const bool is_last = runtime.start.flags & COMMAND_LAST;
	if (!runtime.is_running || !(is_stop || message->kind == MESSAGE_EXITED))
		return error_set(err, ERROR_HOST, "the guest broke its protocol");
	runtime.is_running = false;
	if (is_stop) {
		setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
		return channel_send(init->channel, message, NULL, err);
	}
	return report_exit(init, message->ending, is_last, err) < 0 ? -1 : is_last;
}

/* Returns 1 once the guest is dead. */
static int handle_guest(const struct init_state *init, struct error *err) {
	auto_buffer struct buffer bytes = { 0 };
	struct message message;
	enum frame_kind kind;
	if (link_receive(runtime.link, &kind, &bytes, LINK_CHUNK) < 0) {
		if (errno == EPIPE && (clock_now() >= runtime.start.deadline ||
		                       poll(&(struct pollfd){ init->channel, POLLIN, 0 }, 1, 0) > 0))
			return kill_guest(init, err);
		error_set(err, ERROR_HOST, "the guest ended before its program did");
		return error_hint(err,
		                  "the program may have crashed the guest's kernel or killed its init");
	}
	if (kind == FRAME_STDOUT || kind == FRAME_STDERR)
		return pass_output(kind, &bytes), 0;
	if (kind == FRAME_TAKEN && take_input(&bytes))
		return 0;
	if (kind != FRAME_MESSAGE || !report_read(&bytes, &message))
		return error_set(err, ERROR_HOST, "the guest broke its protocol");
	if (message.kind == MESSAGE_FAILED)
		return *err = message.failure.error, -1;
	return forward_report(init, &message, err);
}

int runtime_serve(const struct init_state *init, struct error *err) {
	int outcome = 0;
	if (sigaction(SIGALRM, &(struct sigaction){ .sa_handler = end_guest }, NULL) < 0)
		return error_host(err, "keep the deadline");
	while (outcome == 0) {
		struct pollfd slots[SLOT_COUNT] = {
			[SLOT_CHANNEL] = { init->channel, POLLIN, 0 },
			[SLOT_LINK] = { runtime.link, POLLIN, 0 },
			[SLOT_CONSOLE] = { runtime.console, POLLIN, 0 },
			[SLOT_STDIN] = { runtime.has_input && runtime.offered == 0 ? STDIN_FILENO : -1, POLLIN,
			                 0 },
		};
		if (poll(slots, SLOT_COUNT, -1) < 0 && errno != EINTR)
			return error_host(err, "wait for the guest");
		if (slots[SLOT_CONSOLE].revents)
			read_console();
		if (slots[SLOT_STDIN].revents)
			offer_input();
		if (slots[SLOT_CHANNEL].revents)
			outcome = handle_supervisor(init, err);
		else if (slots[SLOT_LINK].revents)
			outcome = handle_guest(init, err);
	}
	return outcome < 0 ? -1 : 0;
}
