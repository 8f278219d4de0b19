#include "init/jail.h"

#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/io/file.h"
#include "init/fuse/server.h"
#include "init/guest/guest.h"
#include "init/landlock.h"
#include "init/privileges.h"
#include "spec/mount_plan.h"
#include "spec/wire.h"

/* Firecracker connects to this path when its guest connects to that port. */
static int listen_for(int port, struct error *err) {
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	snprintf(address.sun_path, sizeof address.sun_path, RUNTIME_JAIL RUNTIME_VSOCK "_%d", port);
	auto_close int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || listen(fd, 1) < 0)
		return error_host(err, "listen for the guest");
	return take_fd(&fd);
}

/* Only a capability could lead out of the new root. */
static int enter(const char *root, int console, int kept, struct error *err) {
	if (dup2(console, STDOUT_FILENO) < 0 || dup2(console, STDERR_FILENO) < 0 ||
	    file_close_all_but(&kept, 1) < 0 || chroot(root) < 0 || chdir("/") < 0)
		return error_host(err, "enter %s", root);
	return privileges_drop(err) < 0 ? -1 : landlock_confine(&(int){ 0 }, err);
}

/* Firecracker loads its own seccomp filters. */
static int become_monitor(const struct init_state *init, int console, struct error *err) {
	enum { DESCRIPTORS = 2048 }; /* as its jailer allows */
	auto_strlist struct strlist command = wire_list(&init->plan, PLAN_COMMAND);
	if (enter(RUNTIME_JAIL, console, -1, err) < 0)
		return -1;
	/* This fails only if the limit is lower already. */
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ DESCRIPTORS, DESCRIPTORS });
	execve(command.items[0], command.items, (char *[]){ NULL });
	return error_host(err, "execute %s", init->spec->runtime.path);
}

static int serve_files(const struct init_state *init, int console, int listener,
                       struct error *err) {
	if (enter(RUNTIME_GUEST_ROOT, console, listener, err) < 0)
		return -1;
	/* Init takes the end of the console for the monitor's exit. */
	close(STDOUT_FILENO);
	close(STDERR_FILENO);
	const int guest = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	if (guest < 0)
		return error_host(err, "accept the guest's link for files");
	close(listener);
	return fuse_server_run(guest, init->spec->store == NULL, err);
}

static _Noreturn void exit_child(int outcome, const struct error *err) {
	if (outcome < 0)
		dprintf(STDERR_FILENO, "agentrun: %s\n", err->message); /* Init passes this on. */
	_exit(outcome < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
}

int jail_start(const struct init_state *init, int console, struct error *err) {
	auto_close int link = listen_for(GUEST_LINK_PORT, err);
	auto_close int files = link < 0 ? -1 : listen_for(GUEST_FILES_PORT, err);
	if (files < 0)
		return -1;
	const pid_t server = fork();
	if (server == 0)
		exit_child(serve_files(init, console, files, err), err);
	const pid_t monitor = server < 0 ? -1 : fork();
	if (monitor == 0)
		exit_child(become_monitor(init, console, err), err);
	return monitor < 0 ? error_host(err, "start %s", init->spec->runtime.path) : take_fd(&link);
}
