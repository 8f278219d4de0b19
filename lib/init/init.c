#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/io/file.h"
#include "init/commands.h"
#include "init/init_state.h"
#include "init/landlock.h"
#include "init/mount/mounts.h"
#include "init/privileges.h"
#include "init/rlimits.h"
#include "init/runtime.h"
#include "init/spawn.h"
#include "net/veth.h"
#include "seccomp/filter_compile.h"
#include "spec/layout.h"
#include <stdlib.h>

#include "init/jobs.h"
#include "seccomp/no_prealloc.h"

/* Init is a fork of the supervisor, so it starts with the caller's variables in its memory. */
static void wipe_environment(const struct sandbox_spec *spec) {
	for (char **entry = environ; entry && *entry; entry++)
		explicit_bzero(*entry, strlen(*entry));
	clearenv();
	char *const logins[] = { spec->network.proxy.login, spec->network.http_proxy.login };
	for (size_t i = 0; i < COUNT_OF(logins); i++)
		if (logins[i])
			explicit_bzero(logins[i], strlen(logins[i]));
}

/* This also closes init's copy of the supervisor's end of the channel, so that init sees a hang-up
 * when the supervisor dies. */
static int close_descriptors(const struct init_state *init, struct error *err) {
	const int nothing = open("/dev/null", O_RDWR);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (nothing < 0 || dup2(nothing, fd) < 0)
			return error_host(err, "replace the standard streams with /dev/null");
	enum { FIXED = 5 };
	int kept[FIXED + GRANTS_MAX] = { init->channel, init->gateway, init->devices, init->disk,
		                             init->store };
	const size_t trees = init->spec->grants.count;
	memcpy(kept + FIXED, init->trees, trees * sizeof *kept);
	if (file_close_all_but(kept, FIXED + trees) < 0)
		return error_host(err, "close the caller's descriptors");
	return 0;
}

static int leave_session(struct error *err) {
	if (privileges_reset_signals(err) < 0)
		return -1;
	umask(022);
	/* The cgroup's CPU cap does not apply to a real-time process. */
	const int policy = sched_getscheduler(0);
	if (policy != SCHED_OTHER && policy != SCHED_BATCH && policy != SCHED_IDLE &&
	    sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 }) < 0)
		return error_host(err, "give up the caller's real-time priority");
	return setsid() < 0 ? error_host(err, "start a session") : 0;
}

static int enter_mount_namespace(struct init_state *init, struct error *err) {
	if (unshare(CLONE_NEWNS) < 0)
		return error_host(err, "create a mount namespace");
	if (init->packaged_path) /* Only the caller's id can reach it. */
		init->packaged = open(init->packaged_path, O_PATH | O_CLOEXEC);
	return 0;
}

static int enter_ipc_and_uts(struct error *err) {
	if (unshare(CLONE_NEWIPC | CLONE_NEWUTS) < 0)
		return error_host(err, "create the IPC and UTS namespaces");
	if (sethostname(LAYOUT_HOSTNAME, strlen(LAYOUT_HOSTNAME)) < 0 || setdomainname("", 0) < 0)
		return error_host(err, "name the sandbox");
	return 0;
}

static int await(const struct init_state *init, enum message_kind kind, struct message *message,
                 struct fd_list *fds, struct error *err) {
	if (channel_receive(init->channel, message, fds, err) < 0)
		return -1;
	return message->kind == kind ? 0 : error_set(err, ERROR_HOST, "set-up was called off");
}

static int await_message(const struct init_state *init, enum message_kind kind, struct error *err) {
	struct message message;
	return await(init, kind, &message, NULL, err);
}

static int offer_stage(struct init_state *init, struct error *err) {
	auto_fd_list struct fd_list stage = { { mounts_enter_stage(init, err) }, 1 };
	if (stage.fds[0] < 0)
		return -1;
	return channel_send(init->channel, &(struct message){ .kind = MESSAGE_STAGE }, &stage, err);
}

static int seal_stage(struct init_state *init, struct error *err) {
	auto_fd_list struct fd_list cached = { .fds = { -1 } };
	struct message message;
	if (await(init, MESSAGE_LAID_OUT, &message, &cached, err) < 0)
		return -1;
	return mounts_seal_stage(init, cached.count > 0 ? cached.fds[0] : -1, err);
}

/* The supervisor sends BUILD once the cgroups exist. */
static int enter_cgroups(struct init_state *init, struct error *err) {
	auto_fd_list struct fd_list tasks = { 0 };
	struct message message;
	if (await(init, MESSAGE_BUILD, &message, &tasks, err) < 0)
		return -1;
	init->order = message.build;
	/* Init moves itself into the cgroups. That needs no global kernel lock, whereas moving another
	 * process takes one and can stall. */
	for (size_t i = 0; i < tasks.count; i++)
		if (write(tasks.fds[i], "0", 1) < 0)
			return error_host(err, "join the run's cgroup");
	if (unshare(CLONE_NEWCGROUP) < 0)
		return error_host(err, "create a cgroup namespace");
	return 0;
}

static int link_to_gateway(const struct init_state *init, struct error *err) {
	const struct network *network = &init->spec->network;
	if (!init->spec->runtime.uses_tap)
		return veth_build(init->gateway, network, err);
	return veth_build_tap(init->gateway, network, init->devices,
	                      init->devices >= 0 ? "tun" : LAYOUT_TUN, err);
}

/* Until this call, init is in the host's network namespace. */
static int enter_offline_network(const struct init_state *init, struct error *err) {
	auto_fd_list struct fd_list network = { .fds = { -1 } };
	struct message message;
	if (await(init, MESSAGE_NETWORK, &message, &network, err) < 0)
		return -1;
	return setns(network.fds[0], CLONE_NEWNET) < 0 ? error_host(err, "enter the network namespace")
	                                               : 0;
}

/* Only the supervisor can read the caller's files, so it makes the copies. */
static int await_copies(const struct init_state *init, struct error *err) {
	if (!spec_copies_at_create(init->spec))
		return 0;
	auto_fd_list struct fd_list scratch = { { open("scratch", O_PATH | O_CLOEXEC) }, 1 };
	struct message message = { .kind = MESSAGE_STAGED };
	memcpy(message.methods, init->methods, sizeof init->methods);
	if (channel_send(init->channel, &message, &scratch, err) < 0)
		return -1;
	return await_message(init, MESSAGE_COPIED, err);
}

/* A runtime needs calls that the policy refuses, so with one, the guest loads the filter. */
static int load_filter(struct init_state *init, struct error *err) {
	const struct syscall_lists *calls = init->spec->calls;
	struct filter_set set = *init->spec->filters;
	init->readiness.needs_rebuilds &= (set.helps & HELP_RENAMES) && !init->spec->runtime.path;
	const unsigned mode =
		init->spec->runtime.has_cgroups
			? 0
			: init->order.filter_mode | (init->readiness.needs_rebuilds ? FILTER_RENAMES : 0U);
	const unsigned twin = mode | FILTER_NO_LISTENER;
	if (filter_compile_missing(calls, mode, &set, err) < 0 ||
	    filter_compile_missing(calls, twin, &set, err) < 0)
		return -1;
	if (init->spec->runtime.path)
		return runtime_start(init, &set.by_mode[mode], &set.by_mode[twin], err);
	if (init->spec->store && no_prealloc_load(err) < 0)
		return -1;
	init->readiness.filter_mode = mode;
	return filter_load(set.by_mode, &init->readiness.filter_mode, &init->readiness.filter_flags,
	                   &init->listener, err);
}

/* `ruleset` may be -1. */
static int send_entrance(const struct init_state *init, int ruleset, struct error *err) {
	static const char *const kinds[ENTRANCE_RULESET] = { "pid", "user", "mnt",   "net",
		                                                 "ipc", "uts",  "cgroup" };
	auto_fd_list struct fd_list fds = { 0 };
	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		auto_free char *path = xasprintf("self/ns/%s", kinds[i]);
		if ((fds.fds[fds.count++] = openat(init->proc, path, O_RDONLY | O_CLOEXEC)) < 0)
			return error_host(err, "open the sandbox's %s namespace", kinds[i]);
	}
	struct fd_list all = fds;
	if (ruleset >= 0)
		all.fds[all.count++] = ruleset;
	return channel_send(init->channel, &(struct message){ .kind = MESSAGE_ENTRANCE }, &all, err);
}

/* A forked program is in a Landlock domain of its own and not in init's, so init can signal it only
 * if its own domain has no scopes. */
static int apply_landlock(struct init_state *init, struct error *err) {
	const bool is_forked = init->spec->template != NULL;
	int *abi = &init->readiness.landlock_abi;
	auto_close int own = -1, programs = -1;
	if (landlock_find_abi(abi, err) < 0 ||
	    (*abi > 0 && ((own = landlock_make_ruleset(*abi, !is_forked, err)) < 0 ||
	                  (is_forked && (programs = landlock_make_ruleset(*abi, true, err)) < 0))) ||
	    (is_forked && send_entrance(init, programs, err) < 0))
		return -1;
	return own < 0 ? 0 : landlock_restrict(own, err);
}

/* Tells `doctor` and the diagnosis which part a failure belongs to. */
static int at(struct init_state *init, enum stage stage) {
	init->stage = stage;
	return 0;
}

static int confine(struct init_state *init, struct error *err) {
	if (init->spec->is_template) /* See spec/template.h. */
		return privileges_drop_but_admin(err) < 0 ? -1 : send_entrance(init, -1, err);
	if ((init->spec->runtime.is_jailed && runtime_spawn_jailed(init, err) < 0) ||
	    privileges_drop(err) < 0 ||
	    (!init->spec->runtime.nests && apply_landlock(init, err) < 0)) /* It forbids mounts. */
		return -1;
	at(init, STAGE_FILTER); /* Last, so the filter need not allow set-up's calls. */
	return load_filter(init, err);
}

static int build(struct init_state *init, struct error *err) {
	const bool has_gateway = network_is_granted(&init->spec->network);
	wipe_environment(init->spec);
	/* clang-format off */
	if (close_descriptors(init, err) < 0 ||
	    at(init, STAGE_NAMESPACES) ||
	    leave_session(err) < 0 ||
	    enter_mount_namespace(init, err) < 0 ||
	    await_message(init, MESSAGE_MAPPED, err) < 0 ||
	    at(init, STAGE_IDENTITY) ||
	    privileges_become_user(init->drops_groups, err) < 0 ||
	    at(init, STAGE_MOUNTS) ||
	    offer_stage(init, err) < 0 ||     /* The supervisor now builds the skeleton. */
	    at(init, STAGE_NAMESPACES) ||
	    enter_ipc_and_uts(err) < 0 ||
	    (has_gateway && link_to_gateway(init, err) < 0) ||
	    at(init, STAGE_OTHER) ||
	    procfs_view_describe(&init->view, &init->plan, err) < 0 ||
	    (init->spec->is_template && privileges_pass_on_admin(err) < 0) ||
	    privileges_bound(err) < 0 ||     /* Sets no_new_privs, for Landlock and the filter. */
	    at(init, STAGE_MOUNTS) ||
	    mounts_make_scratch(init, err) < 0 ||
	    seal_stage(init, err) < 0 ||
	    await_copies(init, err) < 0 ||
	    mounts_make_root(init, err) < 0 || /* The supervisor makes cgroups and network. */
	    at(init, STAGE_NAMESPACES) ||
	    enter_cgroups(init, err) < 0 ||
	    at(init, STAGE_MOUNTS) ||
	    mounts_finish_root(init, err) < 0 || /* proc mounts only while a full one is visible. */
	    mounts_pivot(init->spec, err) < 0 ||
	    at(init, STAGE_NAMESPACES) ||
	    (!has_gateway && enter_offline_network(init, err) < 0) ||
	    at(init, STAGE_OTHER) ||
	    rlimits_set(init, err) < 0 ||   /* Setting sysctls needs the capabilities. */
	    confine(init, err) < 0)
		return -1;
	/* clang-format on */
	return at(init, STAGE_OTHER);
}

/* Sends the handles to the supervisor. They give write access to the root and to the disk cap, so
 * init closes its copies before any command runs. */
static int send_handles(struct init_state *init, struct error *err) {
	struct message message = { .kind = MESSAGE_HANDLES };
	memcpy(message.methods, init->methods, sizeof init->methods);
	const int outcome = channel_send(init->channel, &message, &init->handles, err);
	fd_list_close(&init->handles);
	return outcome;
}

static int report_ready(struct init_state *init, struct error *err) {
	auto_fd_list struct fd_list fds = {
		{ [READY_SCRATCH] = init->scratch,
		  [READY_WORKDIR] = init->workdir,
		  [READY_PROC] = init->proc,
		  [READY_MOUNTS] = init->mounts },
		READY_FIXED,
	};
	if (spec_has_hosts_pty(init->spec) && (fds.fds[fds.count++] = spawn_open_pty(err)) < 0)
		return -1;
	if (init->listener >= 0)
		fds.fds[fds.count++] = init->listener;
	if (send_handles(init, err) < 0)
		return -1;
	return channel_send(init->channel, &(struct message){ MESSAGE_READY, .ready = init->readiness },
	                    &fds, err);
}

static int serve(const struct init_state *init, struct error *err) {
	if (init->spec->runtime.path)
		return runtime_serve(init, err);
	const struct command_server server = {
		.channel = init->channel,
		.limits_processes = init->order.limits_processes,
	};
	return (init->spec->store ? jobs_serve : commands_serve)(&server, err);
}

void init_main(struct init_state *init) {
	struct error err;
	if (build(init, &err) == 0 && report_ready(init, &err) == 0 && serve(init, &err) == 0)
		_exit(EXIT_SUCCESS);
	const struct message failure = { MESSAGE_FAILED, .failure = { init->stage, err } };
	channel_send(init->channel, &failure, NULL, &err);
	_exit(EXIT_AGENTRUN_ERROR);
}
