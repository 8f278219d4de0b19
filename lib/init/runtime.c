#include "init/runtime.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "base/io/file.h"
#include "base/path.h"
#include "init/guest/report.h"
#include "init/nest.h"
#include "init/proxy/proxy.h"
#include "seccomp/filter.h"
#include "spec/layout.h"
#include "spec/mount_plan.h"
#include "spec/wire.h"

enum { CONSOLE_MAX = 4096 };

static struct {
	int link;
	int console;                /* the runtime's own output, and a guest kernel's */
	struct buffer console_text; /* the first few KiB of the console's output */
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
	    pipe2(console, O_CLOEXEC) < 0)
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
	struct guest_setup setup = { spec->limits, .has_network = network_is_granted(&spec->network),
		                         .is_session = spec->store != NULL };
	auto_buffer struct buffer words = { 0 }, frames = { 0 };
	wire_add(&words, WORD_WORKDIR, spec->workdir);
	for (size_t i = 0; i < spec->grants.count; i++) {
		const struct grant *grant = &spec->grants.items[i];
		if (!path_is_within(spec->workdir, grant->target))
			wire_add(&words, spec->store && grant->kind == GRANT_GIT ? WORD_SHARED : WORD_MOUNT,
			         grant->target);
	}
	clock_gettime(CLOCK_REALTIME, &setup.now);
	link_add(&frames, FRAME_SETUP, 0, &setup, sizeof setup);
	link_add(&frames, FRAME_FILTER, 0, filter->code, filter->length * sizeof *filter->code);
	link_add(&frames, FRAME_WORDS, 0, words.data, words.size);
	return file_write_all(runtime.link, frames.data, frames.size);
}

static bool await_frame(enum frame_kind wanted, struct buffer *bytes) {
	struct pollfd slots[] = { { runtime.link, POLLIN, 0 }, { runtime.console, POLLIN, 0 } };
	struct frame frame = { .bytes = *bytes };
	while (poll(slots, COUNT_OF(slots), -1) > 0 && !slots[0].revents) {
		read_console();
		slots[1].fd = runtime.console;
	}
	const int outcome = link_receive(runtime.link, &frame, LINK_CHUNK);
	*bytes = frame.bytes;
	return outcome == 0 && frame.kind == wanted;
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

int runtime_serve(const struct init_state *init, struct error *err) {
	static struct guest_proxy proxy; /* Init never frees it. */
	proxy = (struct guest_proxy){ init->channel, .link = runtime.link, .console = runtime.console };
	return (init->spec->store ? proxy_jobs_serve : proxy_commands_serve)(&proxy, err);
}
