#include "init/runtime.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "backend/backend.h"
#include "base/clock.h"
#include "base/io/file.h"
#include "base/path.h"
#include "init/guest/report.h"
#include "init/nest.h"
#include "init/program.h"
#include "spec/command.h"
#include "spec/layout.h"
#include "spec/mount_plan.h"
#include "spec/wire.h"

enum slot { SLOT_CHANNEL, SLOT_LINK, SLOT_REMARKS, SLOT_STDIN, SLOT_COUNT };
enum { REMARKS_MAX = 4096 };

static struct {
	int link;
	int remarks;        /* the runtime's own output, and a guest kernel's */
	struct buffer said; /* the start of that */
	int peephole[2];    /* for looking at the input without taking it */
	size_t offered;     /* of the input, and not yet acknowledged */
	bool has_input;
	int64_t deadline;
} runtime;

static void handle_remarks(void) {
	char chunk[REMARKS_MAX];
	const ssize_t size = read(runtime.remarks, chunk, sizeof chunk);
	if (size == 0)
		drop_fd(&runtime.remarks);
	if (size > 0 && runtime.said.size < REMARKS_MAX)
		buffer_add(&runtime.said, chunk, (size_t)size);
}

/* Its last words are what is there once it has had a moment to exit. */
static int refuse_silence(const struct sandbox *box, struct error *err) {
	while (runtime.remarks >= 0 && runtime.said.size < REMARKS_MAX &&
	       poll(&(struct pollfd){ runtime.remarks, POLLIN, 0 }, 1, 200) > 0)
		handle_remarks();
	const char *said = buffer_text(&runtime.said), *own = strstr(said, "agentrun: ");
	said = own ? own + strlen("agentrun: ") : said + strspn(said, "\r\n");
	error_set(err, ERROR_HOST, "%s did not start its guest: %.*s", basename(box->request->runtime),
	          (int)MIN(strcspn(said, "\r\n"), 350), said);
	return error_hint(err, box->request->accelerator == ACCELERATOR_KVM
	                           ? "if this host's KVM does not work, add --accel tcg"
	                           : "agentrun doctor tells which kinds work here");
}

static int spawn(const struct sandbox *box, struct error *err) {
	auto_strlist struct strlist command = wire_list(&box->parts, PLAN_COMMAND), env = { 0 };
	int link[2], remarks[2];
	strlist_add(&env, "PATH=" LAYOUT_SYSTEM_PATH);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, link) < 0 ||
	    pipe2(remarks, O_CLOEXEC) < 0 || pipe2(runtime.peephole, O_CLOEXEC) < 0)
		return error_host(err, "make the guest's link");
	const pid_t child = fork();
	if (child == 0) {
		if (dup2(link[1], STDIN_FILENO) >= 0 && dup2(remarks[1], STDOUT_FILENO) >= 0 &&
		    dup2(remarks[1], STDERR_FILENO) >= 0 &&
		    (!isolation_of(box->request)->nests || nest_prepare() == 0))
			execve(command.items[0], command.items, env.items);
		dprintf(STDERR_FILENO, "%s\n", strerror(errno));
		_exit(EXIT_FAILURE);
	}
	close(link[1]);
	close(remarks[1]);
	runtime.link = link[0];
	runtime.remarks = remarks[0];
	return child < 0 ? error_host(err, "start %s", box->request->runtime) : 0;
}

static void add_word(struct buffer *words, enum word_kind kind, const char *word) {
	if (word)
		wire_add(words, (char)kind, word);
}

static int send_setup(const struct sandbox *box, const struct filter *filter) {
	const struct request *request = box->request;
	struct guest_setup setup = { request->limits,
		                         { 0 },
		                         request->is_locked,
		                         request->is_warm,
		                         request->source.names_command,
		                         network_is_granted(&request->network) };
	auto_buffer struct buffer words = { 0 };
	orders_pack(request, &words);
	add_word(&words, WORD_WORKDIR, request->workdir);
	add_word(&words, WORD_COMMAND_PATH, request->command_path);
	add_word(&words, WORD_LANGUAGE, request->source.language);
	add_word(&words, WORD_BASE, request->base ? "" : NULL);
	wire_add_list(&words, WORD_PRELOAD, &request->service.preload);
	for (size_t i = 0; i < request->grants.count; i++)
		if (!path_is_within(request->workdir, request->grants.items[i].target))
			add_word(&words, WORD_MOUNT, request->grants.items[i].target);
	clock_gettime(CLOCK_REALTIME, &setup.now);
	if (link_send(runtime.link, FRAME_SETUP, &setup, sizeof setup) < 0 ||
	    link_send(runtime.link, FRAME_FILTER, filter->code, filter->length * sizeof *filter->code) <
	        0)
		return -1;
	return link_send(runtime.link, FRAME_WORDS, words.data, words.size);
}

static bool await_frame(enum frame_kind wanted, struct buffer *bytes) {
	struct pollfd slots[] = { { runtime.link, POLLIN, 0 }, { runtime.remarks, POLLIN, 0 } };
	enum frame_kind kind;
	while (poll(slots, COUNT_OF(slots), -1) > 0 && !slots[0].revents) {
		handle_remarks();
		slots[1].fd = runtime.remarks;
	}
	return link_receive(runtime.link, &kind, bytes, LINK_CHUNK) == 0 && kind == wanted;
}

int runtime_start(const struct sandbox *box, const struct filter *filter, struct error *err) {
	auto_buffer struct buffer bytes = { 0 };
	struct message message;
	if (spawn(box, err) < 0)
		return -1;
	if (!await_frame(FRAME_HELLO, &bytes) || send_setup(box, filter) < 0 ||
	    !await_frame(FRAME_MESSAGE, &bytes) || !report_read(&bytes, &message))
		return refuse_silence(box, err);
	if (message.kind == MESSAGE_READY)
		return 0;
	*err = message.failure.error;
	return message.kind == MESSAGE_FAILED ? -1 : refuse_silence(box, err);
}

/* This holds even while a write to a stopped supervisor blocks. */
static void end_guest(int number) {
	(void)number;
	kill(-1, SIGKILL);
}

/* Returns 1 for anything but a START, which is to say a STOP or the supervisor's end. The guest has
 * a clock of its own, and is not trusted with the deadline. */
static int handle_supervisor(const struct sandbox *box, struct error *err) {
	auto_fd_list struct fd_list orders = { 0 };
	auto_buffer struct buffer bytes = { 0 };
	struct message message;
	if (channel_receive(box->channel, &message, &orders, err) < 0 || message.kind != MESSAGE_START)
		return 1;
	runtime.deadline = message.start.deadline;
	runtime.has_input = orders.count > 0 || !box->request->is_warm;
	message.start.deadline = INT64_MAX;
	const struct itimerval alarm = { .it_value = clock_interval_until(
										 MAX(runtime.deadline, clock_now() + MILLISECOND)) };
	if (setitimer(ITIMER_REAL, &alarm, NULL) < 0 ||
	    (orders.count > 0 && (file_read_all(orders.fds[0], SIZE_MAX, &bytes) < 0 ||
	                          link_send(runtime.link, FRAME_ORDERS, bytes.data, bytes.size) < 0)) ||
	    link_send(runtime.link, FRAME_MESSAGE, &message, sizeof message) < 0)
		return error_host(err, "start the program in the guest");
	return 0;
}

/* It stays in the pipe until the guest has taken it, so the supervisor's count is the program's. */
static void offer_input(void) {
	char chunk[LINK_CHUNK];
	ssize_t size = tee(STDIN_FILENO, runtime.peephole[1], sizeof chunk, SPLICE_F_NONBLOCK);
	if (size < 0)
		return;
	size = size > 0 ? read(runtime.peephole[0], chunk, sizeof chunk) : 0;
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

/* A run has one step at most before its program. */
static int pass_on(const struct sandbox *box, enum message_kind kind, struct error *err) {
	static bool has_passed;
	const struct request *request = box->request;
	const bool preloads = request->is_warm && request_preloads(request);
	if (has_passed || kind != (preloads ? MESSAGE_PRELOADED : MESSAGE_COMPILED))
		return error_set(err, ERROR_HOST, "the guest broke its protocol");
	has_passed = true;
	if (preloads)
		setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
	return channel_send(box->channel, &(struct message){ .kind = kind }, NULL, err);
}

/* Returns 1 once the program has ended. */
static int handle_guest(const struct sandbox *box, struct ending *ending, struct error *err) {
	auto_buffer struct buffer bytes = { 0 };
	struct message message;
	enum frame_kind kind;
	if (link_receive(runtime.link, &kind, &bytes, LINK_CHUNK) < 0) {
		if (errno == EPIPE && (clock_now() >= runtime.deadline ||
		                       poll(&(struct pollfd){ box->channel, POLLIN, 0 }, 1, 0) > 0))
			return 1;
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
	if (message.kind != MESSAGE_ENDED)
		return pass_on(box, message.kind, err);
	*ending = message.ending;
	return 1;
}

int runtime_run(const struct sandbox *box, struct ending *ending, struct error *err) {
	int outcome = 0;
	*ending = (struct ending){ .wait_status = SIGKILL, .cpu_time = -1, .max_rss = -1 };
	if (sigaction(SIGALRM, &(struct sigaction){ .sa_handler = end_guest }, NULL) < 0)
		return error_host(err, "keep the deadline");
	while (outcome == 0) {
		struct pollfd slots[SLOT_COUNT] = {
			[SLOT_CHANNEL] = { box->channel, POLLIN, 0 },
			[SLOT_LINK] = { runtime.link, POLLIN, 0 },
			[SLOT_REMARKS] = { runtime.remarks, POLLIN, 0 },
			[SLOT_STDIN] = { runtime.has_input && runtime.offered == 0 ? STDIN_FILENO : -1, POLLIN,
			                 0 },
		};
		if (poll(slots, SLOT_COUNT, -1) < 0 && errno != EINTR)
			return error_host(err, "wait for the guest");
		if (slots[SLOT_REMARKS].revents)
			handle_remarks();
		if (slots[SLOT_STDIN].revents)
			offer_input();
		if (slots[SLOT_CHANNEL].revents)
			outcome = handle_supervisor(box, err);
		else if (slots[SLOT_LINK].revents)
			outcome = handle_guest(box, ending, err);
	}
	ending->at = clock_now();
	program_end_the_rest();
	return outcome < 0 ? -1 : 0;
}
