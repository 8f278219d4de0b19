#include "init/guest/guest.h"

#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/io/file.h"
#include "base/text/text.h"
#include "init/commands.h"
#include "init/guest/boot.h"
#include "init/guest/relay.h"
#include "init/jobs.h"
#include "init/privileges.h"
#include "init/rlimits.h"
#include "init/tags.h"
#include "seccomp/filter.h"
#include "seccomp/no_prealloc.h"
#include "spec/layout.h"
#include "spec/wire.h"

struct guest {
	bool is_machine;
	int link;
	struct guest_setup setup;
	struct frame filter, words;
	const char *workdir;
	int channel; /* to the relay, which stands in for the supervisor */
};

static int read_setup(struct guest *guest, struct error *err) {
	struct frame setup = { 0 };
	const bool has_setup = link_send(guest->link, FRAME_HELLO, 0, NULL, 0) == 0 &&
	                       link_receive(guest->link, &setup, SIZE_MAX) == 0 &&
	                       link_unpack(&setup.bytes, &guest->setup, sizeof guest->setup);
	buffer_free(&setup.bytes);
	if (!has_setup || link_receive(guest->link, &guest->filter, SIZE_MAX) < 0 ||
	    link_receive(guest->link, &guest->words, SIZE_MAX) < 0)
		return error_host(err, "read the guest's set-up");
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

/* The disk cap covers no folder of /dev except shm, so the others must not be writable. */
static int protect_device_folders(void) {
	auto_closedir DIR *devices = opendir("/dev");
	for (const struct dirent *entry; devices && (entry = file_next_entry(devices));)
		if (entry->d_type == DT_DIR && !text_has_word("pts shm", " ", entry->d_name) &&
		    (fchmodat(dirfd(devices), entry->d_name, 0755, 0) < 0 ||
		     fchownat(dirfd(devices), entry->d_name, LAYOUT_NOBODY, LAYOUT_NOBODY, 0) < 0))
			return -1;
	return errno != 0 || chmod("/dev", 0755) < 0 ? -1 : chown("/dev", LAYOUT_NOBODY, LAYOUT_NOBODY);
}

/* gVisor shows the sandbox's user as root, who owns the files. A new user namespace maps that id to
 * LAYOUT_ID. */
static int take_users_id(struct error *err) {
	if (protect_device_folders() < 0)
		return error_host(err, "protect the guest's /dev");
	if (unshare(CLONE_NEWUSER) < 0 || privileges_map_self(LAYOUT_ID, 0) < 0)
		return error_host(err, "map the guest's user");
	return 0;
}

static int load_filter(const struct buffer *code, struct error *err) {
	const struct filter filter = { (void *)code->data,
		                           (unsigned short)(code->size / sizeof *filter.code) };
	if (filter_install(&filter, 0) < 0)
		return error_host(err, "load the guest's seccomp filter");
	return 0;
}

static int set_up(struct guest *guest, struct error *err) {
	umask(022);
	guest->link = guest->is_machine ? boot_open_link(err) : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3);
	if (guest->link < 0 || read_setup(guest, err) < 0 ||
	    (guest->is_machine ? boot_machine(&guest->setup, &guest->words.bytes, err)
	                       : take_users_id(err)) < 0)
		return -1;
	const struct limits *limits = &guest->setup.limits;
	const uint64_t pids = guest->is_machine ? 0 : limits->pids + 1; /* The relay is a thread. */
	if (rlimits_set_resources(limits->cpu_time_ms, pids, true, err) < 0 ||
	    privileges_leave_guests_root(guest->is_machine, err) < 0)
		return -1;
	guest->workdir = wire_list(&guest->words.bytes, WORD_WORKDIR).items[0];
	if (chdir(guest->workdir) < 0)
		return error_host(err, "enter %s in the guest", guest->workdir);
	setsid();
	if (!guest->is_machine)
		catch_all_signals();
	if (guest->setup.is_session)
		tags_choose_limit();
	guest->channel = relay_start(guest->link, guest->setup.is_session, guest->is_machine, err);
	return guest->channel < 0 ? -1 : 0;
}

void guest_main(const char *kind) {
	struct guest guest = { .is_machine = text_equal(kind, "vm") };
	struct error err = { .message = "the guest has no link" };
	if (set_up(&guest, &err) < 0) {
		dprintf(STDERR_FILENO, "agentrun: %s\n", err.message); /* The outer init passes this on. */
		_exit(EXIT_AGENTRUN_ERROR);
	}
	const struct command_server server = {
		.channel = guest.channel,
		.limits_processes = !guest.is_machine,
	};
	struct message message = { .kind = MESSAGE_READY };
	if ((guest.setup.is_session && no_prealloc_load(&err) < 0) ||
	    load_filter(&guest.filter.bytes, &err) < 0 ||
	    channel_send(guest.channel, &message, NULL, &err) < 0 ||
	    (guest.setup.is_session ? jobs_serve : commands_serve)(&server, &err) < 0) {
		message = (struct message){ MESSAGE_FAILED, .failure.error = err };
		channel_send(guest.channel, &message, NULL, &err);
	}
	/* An exit would end the relay before it has sent the last report. The outer init kills it. */
	for (;;)
		channel_receive(guest.channel, &message, NULL, &err);
}
