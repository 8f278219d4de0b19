#include "init/runtime.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/io/file.h"
#include "base/path.h"
#include "base/proc.h"
#include "init/guest/report.h"
#include "init/jail.h"
#include "init/nest.h"
#include "init/proxy/proxy.h"
#include "seccomp/filter.h"
#include "spec/layout.h"
#include "spec/mount_plan.h"
#include "spec/wire.h"

static struct {
	pid_t child;
	int link;
	struct console console;
} runtime;

static int explain_no_guest(const struct init_state *init, struct error *err) {
	const char *cause = console_cause(&runtime.console);
	error_set(err, ERROR_HOST, "%s did not start its guest: %.350s",
	          basename(init->spec->runtime.path), *cause ? cause : "it ended without a word");
	return error_hint(err, init->spec->runtime.uses_kvm
	                           ? "if this host's KVM does not work, use --isolation vm --accel tcg"
	                           : "agentrun doctor tells which kinds work here");
}

static int spawn(const struct init_state *init, struct error *err) {
	auto_strlist struct strlist command = wire_list(&init->plan, PLAN_COMMAND), env = { 0 };
	int link[2], console[2];
	strlist_add(&env, "PATH=" LAYOUT_SYSTEM_PATH);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, link) < 0 ||
	    pipe2(console, O_CLOEXEC) < 0)
		return error_host(err, "make the guest's link");
	const pid_t child = runtime.child = fork();
	if (child == 0) {
		if (dup2(link[1], STDIN_FILENO) >= 0 && dup2(console[1], STDOUT_FILENO) >= 0 &&
		    dup2(console[1], STDERR_FILENO) >= 0 &&
		    (!init->spec->runtime.nests || nest_prepare(init->spec->runtime.has_own_kernel) == 0))
			execve(command.items[0], command.items, env.items);
		dprintf(STDERR_FILENO, "%s\n", strerror(errno));
		_exit(EXIT_FAILURE);
	}
	close(link[1]);
	close(console[1]);
	runtime.link = link[0];
	runtime.console.pipe = console[0];
	return child < 0 ? error_host(err, "start %s", init->spec->runtime.path) : 0;
}

int runtime_spawn_jailed(const struct init_state *init, struct error *err) {
	int console[2];
	if (pipe2(console, O_CLOEXEC) < 0)
		return error_host(err, "make the guest's console");
	runtime.console.pipe = console[0];
	runtime.link = jail_start(init, console[1], err);
	close(console[1]);
	return runtime.link < 0 ? -1 : 0;
}

/* Returns false once the runtime has closed its output, which it does only by exiting. */
static bool await_link(void) {
	struct pollfd slots[] = { { runtime.link, POLLIN, 0 }, { runtime.console.pipe, POLLIN, 0 } };
	while (runtime.console.pipe >= 0 && poll(slots, COUNT_OF(slots), -1) > 0 && !slots[0].revents)
		console_read(&runtime.console);
	return slots[0].revents != 0;
}

/* Only the guest's init gets a link, since it connects before any program runs. */
static bool accept_link(void) {
	const bool is_there = await_link();
	auto_close int listener = take_fd(&runtime.link);
	return is_there && (runtime.link = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;
}

static void add_words(const struct init_state *init, struct buffer *words) {
	const struct sandbox_spec *spec = init->spec;
	auto_strlist struct strlist covers = wire_list(&init->plan, PLAN_COVER);
	wire_add(words, WORD_WORKDIR, spec->workdir);
	wire_add(words, WORD_DENIED, spec->filters->denied);
	wire_add(words, WORD_BOOT_ID, proc_boot_id());
	if (spec->runtime.has_own_kernel) /* That kernel knows its CPUs itself. */
		wire_add(words, WORD_COVER, "meminfo");
	else
		wire_add_list(words, WORD_COVER, &covers);
	for (size_t i = 0; i < spec->grants.count; i++) {
		const struct grant *grant = &spec->grants.items[i];
		if (!path_is_within(spec->workdir, grant->target))
			wire_add(words, spec->store && grant->kind == GRANT_GIT ? WORD_SHARED : WORD_MOUNT,
			         grant->target);
	}
}

static int send_setup(const struct init_state *init, const struct filter *const filters[2]) {
	const struct sandbox_spec *spec = init->spec;
	struct guest_setup setup = {
		spec->limits,
		.has_network = network_is_granted(&spec->network),
		.is_session = spec->store != NULL,
		.has_disk = spec->runtime.disk != NULL,
		.allows_debuggers = (spec->filters->helps & HELP_DEBUGGERS) != 0,
	};
	auto_buffer struct buffer words = { 0 }, frames = { 0 };
	add_words(init, &words);
	clock_gettime(CLOCK_REALTIME, &setup.now);
	link_add(&frames, FRAME_SETUP, 0, &setup, sizeof setup);
	for (int i = 0; i < 2; i++)
		link_add(&frames, FRAME_FILTER, 0, filters[i]->code,
		         filters[i]->length * sizeof *filters[i]->code);
	link_add(&frames, FRAME_WORDS, 0, words.data, words.size);
	return file_write_all(runtime.link, frames.data, frames.size);
}

static bool await_frame(enum frame_kind wanted, struct buffer *bytes) {
	struct frame frame = { .bytes = *bytes };
	await_link();
	const int outcome = link_receive(runtime.link, &frame, LINK_CHUNK);
	*bytes = frame.bytes;
	return outcome == 0 && frame.kind == wanted;
}

/* A runtime on the host's kernel detaches. It is reaped, so that it counts toward no cap. */
static int adopt_container(struct init_state *init, const struct readiness *guests,
                           struct error *err) {
	int status = -1;
	if (link_receive_fd(runtime.link, &init->listener) < 0 ||
	    waitpid(runtime.child, &status, 0) < 0 || status != 0)
		return explain_no_guest(init, err);
	init->readiness.landlock_abi = guests->landlock_abi;
	return 0;
}

int runtime_start(struct init_state *init, const struct filter *filter, const struct filter *twin,
                  struct error *err) {
	const bool is_jailed = init->spec->runtime.is_jailed;
	auto_buffer struct buffer bytes = { 0 };
	struct message message;
	if (!is_jailed && spawn(init, err) < 0)
		return -1;
	if ((is_jailed && !accept_link()) || !await_frame(FRAME_HELLO, &bytes) ||
	    send_setup(init, (const struct filter *[]){ filter, twin }) < 0 ||
	    !await_frame(FRAME_MESSAGE, &bytes) || !report_read(&bytes, &message))
		return explain_no_guest(init, err);
	if (message.kind == MESSAGE_FAILED)
		return *err = message.failure.error, -1;
	if (message.kind != MESSAGE_READY)
		return explain_no_guest(init, err);
	if (!init->spec->runtime.has_own_kernel)
		return adopt_container(init, &message.ready, err);
	init->readiness.guest_sees_calls = message.ready.guest_sees_calls;
	init->readiness.guest_sees_packets = message.ready.guest_sees_packets;
	return 0;
}

int runtime_serve(const struct init_state *init, struct error *err) {
	static struct guest_proxy proxy; /* Init never frees it. */
	proxy = (struct guest_proxy){
		init->channel,
		.is_session = init->spec->store != NULL,
		.takes_observations = init->spec->runtime.has_own_kernel,
		.is_machine = init->spec->runtime.has_cgroups,
		.link = runtime.link,
		.console.pipe = runtime.console.pipe,
	};
	return (init->spec->store ? proxy_jobs_serve : proxy_commands_serve)(&proxy, err);
}
