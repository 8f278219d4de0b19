#include "init/guest/guest.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/text/text.h"
#include "init/commands.h"
#include "init/guest/boot.h"
#include "init/guest/container.h"
#include "init/guest/relay.h"
#include "init/guest/tracer.h"
#include "init/jobs.h"
#include "init/landlock.h"
#include "init/privileges.h"
#include "init/rlimits.h"
#include "init/tags.h"
#include "seccomp/filter.h"
#include "seccomp/no_prealloc.h"
#include "spec/wire.h"

static enum guest_kind kind_named(const char *name) {
	static const char *const names[] = {
		[KIND_CONTAINER] = GUEST_CONTAINER,
		[KIND_GVISOR] = GUEST_GVISOR,
		[KIND_QEMU] = GUEST_QEMU,
		[KIND_FIRECRACKER] = GUEST_FIRECRACKER,
	};
	enum guest_kind kind = COUNT_OF(names) - 1;
	while (kind > KIND_CONTAINER && !text_equal(names[kind], name))
		kind--;
	return kind;
}

static int read_setup(struct guest *guest, struct error *err) {
	struct frame setup = { 0 };
	const bool has_setup = link_send(guest->link, FRAME_HELLO, 0, NULL, 0) == 0 &&
	                       link_receive(guest->link, &setup, SIZE_MAX) == 0 &&
	                       link_unpack(&setup.bytes, &guest->setup, sizeof guest->setup);
	buffer_free(&setup.bytes);
	if (!has_setup || link_receive(guest->link, &guest->filters[0], SIZE_MAX) < 0 ||
	    link_receive(guest->link, &guest->filters[1], SIZE_MAX) < 0 ||
	    link_receive(guest->link, &guest->words, SIZE_MAX) < 0)
		return error_host(err, "read the guest's set-up");
	guest->observer.denied = wire_text(&guest->words.bytes, WORD_DENIED);
	return 0;
}

static void ignore(int number) {
	(void)number;
}

/* Linux does not deliver a signal to PID 1 unless it has a handler, but gVisor does. An empty
 * handler is used because execve resets it, whereas the program would inherit SIG_IGN. */
static void catch_all_signals(void) {
	for (int number = 1; number < NSIG; number++)
		if (number != SIGSEGV && number != SIGBUS && number != SIGILL && number != SIGFPE)
			sigaction(number, &(struct sigaction){ .sa_handler = ignore, .sa_flags = SA_RESTART },
			          NULL);
}

static int leave_root(const struct guest *guest, struct readiness *ready, struct error *err) {
	const struct limits *limits = &guest->setup.limits;
	const uint64_t pids = guest_is_machine(guest) ? 0 : limits->pids + guest->helpers;
	if (rlimits_set_resources(limits->cpu_time_ms, pids, true, err) < 0 ||
	    (guest->kind != KIND_GVISOR && privileges_bound(err) < 0) ||
	    privileges_leave_guests_root(guest_is_machine(guest), err) < 0)
		return -1;
	return guest->kind == KIND_CONTAINER ? landlock_confine(&ready->landlock_abi, err) : 0;
}

/* Returns the channel to the relay, which stands in for the supervisor. */
static int set_up(struct guest *guest, struct readiness *ready, struct error *err) {
	const bool is_machine = guest_is_machine(guest);
	umask(022);
	guest->link = is_machine ? boot_open_link(guest, err) : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3);
	if (guest->link < 0 || read_setup(guest, err) < 0 ||
	    (is_machine ? boot_machine : container_enter)(guest, err) < 0 ||
	    leave_root(guest, ready, err) < 0)
		return -1;
	auto_free char *workdir = wire_text(&guest->words.bytes, WORD_WORKDIR);
	if (chdir(workdir) < 0)
		return error_host(err, "enter %s in the guest", workdir);
	setsid();
	if (guest->kind == KIND_GVISOR)
		catch_all_signals();
	if (guest->setup.is_session)
		tags_choose_limit();
	return relay_start(guest, err);
}

/* *listener is left at -1 if the filter has none. */
static int load_filter(struct guest *guest, int *listener, struct error *err) {
	const struct filter variants[] = { [0] = filter_in(&guest->filters[0].bytes),
		                               [FILTER_NO_LISTENER] = filter_in(&guest->filters[1].bytes) };
	if (guest->setup.is_session && no_prealloc_load(err) < 0)
		return -1;
	if (guest->kind != KIND_GVISOR)
		return filter_load(variants, &(unsigned){ 0 }, &(unsigned){ 0 }, listener, err);
	if (guest->observer.tracer >= 0)
		return tracer_load_filter(&guest->filters[0].bytes, err);
	if (filter_install(&variants[FILTER_NO_LISTENER], 0) < 0)
		return error_host(err, "load the guest's seccomp filter");
	return 0;
}

static int report_ready(struct guest *guest, int channel, struct readiness ready,
                        struct error *err) {
	auto_fd_list struct fd_list listener = { .fds = { -1 } };
	if (load_filter(guest, &listener.fds[0], err) < 0)
		return -1;
	listener.count = listener.fds[0] >= 0;
	ready.guest_sees_calls =
		guest->observer.tracer >= 0 || (guest_is_machine(guest) && listener.count > 0);
	ready.guest_sees_packets = guest->observer.packets[0] >= 0;
	return channel_send(channel, &(struct message){ MESSAGE_READY, .ready = ready }, &listener,
	                    err);
}

void guest_main(const char *kind) {
	struct guest guest = { kind_named(kind), .observer = OBSERVER_INIT, .helpers = 1 };
	struct error err = { .message = "the guest has no link" };
	struct readiness ready = { 0 };
	const int channel = set_up(&guest, &ready, &err);
	if (channel < 0) {
		dprintf(STDERR_FILENO, "agentrun: %s\n", err.message); /* The outer init passes this on. */
		_exit(EXIT_AGENTRUN_ERROR);
	}
	const struct command_server server = { channel, !guest_is_machine(&guest), guest.helpers };
	if (report_ready(&guest, channel, ready, &err) < 0 ||
	    (guest.setup.is_session ? jobs_serve : commands_serve)(&server, &err) < 0)
		channel_send(channel, &(struct message){ MESSAGE_FAILED, .failure.error = err }, NULL,
		             &err);
	/* An exit would end the relay before it has sent the last report. The outer init kills it. */
	for (struct message unused;;)
		channel_receive(channel, &unused, NULL, &err);
}
