#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "backend/backend.h"
#include "base/io/file.h"
#include "config/secrets.h"
#include "config/sections.h"
#include "init/init_state.h"
#include "init/landlock.h"
#include "init/mount/mounts.h"
#include "init/privileges.h"
#include "init/program.h"
#include "init/rlimits.h"
#include "init/runtime.h"
#include "net/veth.h"
#include "spec/layout.h"

/* This also closes init's copy of the supervisor's end, so that its death shows as a hang-up. */
static int shed_descriptors(struct sandbox *box, struct error *err) {
	for (int fd = 0; fd < 3; fd++)
		if (dup2(box->stdio[fd], fd) < 0)
			return error_host(err, "connect the standard streams");
	int kept[3 + GRANTS_MAX] = { box->channel, box->gateway, box->kvm };
	const size_t trees = box->request->grants.count;
	memcpy(kept + 3, box->trees, trees * sizeof *kept);
	if (file_close_all_but(kept, 3 + trees) < 0)
		return error_host(err, "close the caller's descriptors");
	return 0;
}

static int shed_session(struct error *err) {
	if (privileges_reset_signals(err) < 0)
		return -1;
	umask(022);
	/* No cap on CPU holds a real-time process. */
	const int policy = sched_getscheduler(0);
	if (policy != SCHED_OTHER && policy != SCHED_BATCH && policy != SCHED_IDLE &&
	    sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 }) < 0)
		return error_host(err, "give up the caller's real-time priority");
	return setsid() < 0 ? error_host(err, "start a session") : 0;
}

static int enter_mount_namespace(struct error *err) {
	return unshare(CLONE_NEWNS) < 0 ? error_host(err, "create a mount namespace") : 0;
}

static int take_own_names(struct error *err) {
	if (unshare(CLONE_NEWIPC | CLONE_NEWUTS) < 0)
		return error_host(err, "create the IPC and UTS namespaces");
	if (sethostname(LAYOUT_HOSTNAME, strlen(LAYOUT_HOSTNAME)) < 0 || setdomainname("", 0) < 0)
		return error_host(err, "name the sandbox");
	return 0;
}

static int await(const struct sandbox *box, enum message_kind kind, struct message *message,
                 struct fd_list *fds, struct error *err) {
	if (channel_receive(box->channel, message, fds, err) < 0)
		return -1;
	return message->kind == kind ? 0 : error_set(err, ERROR_HOST, "set-up was called off");
}

static int await_word(const struct sandbox *box, enum message_kind kind, struct error *err) {
	struct message message;
	return await(box, kind, &message, NULL, err);
}

static int offer_stage(struct sandbox *box, struct error *err) {
	auto_fd_list struct fd_list stage = { { mounts_enter_stage(box, err) }, 1 };
	if (stage.fds[0] < 0)
		return -1;
	return channel_send(box->channel, &(struct message){ .kind = MESSAGE_STAGE }, &stage, err);
}

/* The order comes once the cgroups exist. */
static int enter_cgroups(struct sandbox *box, struct error *err) {
	auto_fd_list struct fd_list tasks = { 0 };
	struct message message;
	if (await(box, MESSAGE_BUILD, &message, &tasks, err) < 0)
		return -1;
	box->order = message.build;
	/* A thread that moves itself needs no global lock; moving another can stall for long. */
	for (size_t i = 0; i < tasks.count; i++)
		if (write(tasks.fds[i], "0", 1) < 0)
			return error_host(err, "join the run's cgroup");
	if (unshare(CLONE_NEWCGROUP) < 0)
		return error_host(err, "create a cgroup namespace");
	return 0;
}

/* Until then init is on the host's network. */
static int enter_offline_network(const struct sandbox *box, struct error *err) {
	auto_fd_list struct fd_list network = { .fds = { -1 } };
	struct message message;
	if (await(box, MESSAGE_NETWORK, &message, &network, err) < 0)
		return -1;
	return setns(network.fds[0], CLONE_NEWNET) < 0 ? error_host(err, "enter the network namespace")
	                                               : 0;
}

/* Only the supervisor can read the caller's files, so it makes the copies. */
static int await_copies(const struct sandbox *box, struct error *err) {
	if (!request_brings_files(box->request) || box->request->is_warm)
		return 0;
	auto_fd_list struct fd_list scratch = { { open("scratch", O_PATH | O_CLOEXEC) }, 1 };
	struct message message = { .kind = MESSAGE_STAGED };
	memcpy(message.methods, box->methods, sizeof box->methods);
	if (channel_send(box->channel, &message, &scratch, err) < 0)
		return -1;
	return await_word(box, MESSAGE_COPIED, err);
}

static int compile_filter(const struct policy *policy, unsigned mode, struct filter *filter,
                          struct error *err) {
	auto_calls struct syscall_lists lists = { 0 };
	struct buffer code = { 0 }; /* Init keeps it. */
	sections_collect_calls(policy, &lists);
	if (filter_compile(&lists, mode, &code, err) < 0)
		return -1;
	*filter =
		(struct filter){ (void *)code.data, (unsigned short)(code.size / sizeof *filter->code) };
	return 0;
}

/* A runtime brings its own, and the policy's goes to its guest, which has no listener. */
static int load_filter(struct sandbox *box, struct error *err) {
	const struct policy *policy = &box->request->policy;
	struct filter_set set = policy->filters;
	box->readiness.needs_rebuilds &= (set.helps & HELP_RENAMES) && !box->request->runtime;
	const unsigned mode =
		box->request->isolation == ISOLATION_VM
			? 0 /* Its caps need no help. */
			: box->order.filter_mode | (box->readiness.needs_rebuilds ? FILTER_RENAMES : 0U);
	const unsigned twin = mode | FILTER_NO_LISTENER;
	if (!set.by_mode[mode].code && (compile_filter(policy, mode, &set.by_mode[mode], err) < 0 ||
	                                compile_filter(policy, twin, &set.by_mode[twin], err) < 0))
		return -1;
	if (box->request->runtime)
		return runtime_start(box, &set.by_mode[twin], err);
	return filter_load(set.by_mode, mode, &box->listener, err);
}

/* Tells `doctor` and the diagnosis which part a failure belongs to. */
static int at(struct sandbox *box, enum stage stage) {
	box->stage = stage;
	return 0;
}

static int build(struct sandbox *box, struct error *err) {
	const bool has_gateway = network_is_granted(&box->request->network);
	secrets_forget(&box->request->network);
	/* clang-format off */
	if (shed_descriptors(box, err) < 0 ||
	    at(box, STAGE_NAMESPACES) ||
	    shed_session(err) < 0 ||
	    enter_mount_namespace(err) < 0 ||
	    await_word(box, MESSAGE_MAPPED, err) < 0 ||
	    at(box, STAGE_IDENTITY) ||
	    privileges_become_user(box->drops_groups, err) < 0 ||
	    at(box, STAGE_MOUNTS) ||
	    offer_stage(box, err) < 0 ||     /* The supervisor lays the skeleton out from here on. */
	    at(box, STAGE_NAMESPACES) ||
	    take_own_names(err) < 0 ||
	    (has_gateway && veth_build(box, err) < 0) ||
	    at(box, STAGE_OTHER) ||
	    procfs_view_describe(&box->view, &box->parts, err) < 0 ||
	    privileges_bound(err) < 0 ||     /* Sets no_new_privs, for Landlock and the filter. */
	    at(box, STAGE_MOUNTS) ||
	    mounts_make_scratch(box, err) < 0 ||
	    await_word(box, MESSAGE_LAID_OUT, err) < 0 ||
	    mounts_seal_stage(box, err) < 0 ||
	    await_copies(box, err) < 0 ||
	    mounts_make_root(box, err) < 0 || /* And now it makes the cgroups, and the dead end. */
	    at(box, STAGE_NAMESPACES) ||
	    enter_cgroups(box, err) < 0 ||
	    at(box, STAGE_MOUNTS) ||
	    mounts_finish_root(box, err) < 0 || /* A new proc needs a full one in sight. */
	    mounts_pivot(box->request, err) < 0 ||
	    at(box, STAGE_NAMESPACES) ||
	    (!has_gateway && enter_offline_network(box, err) < 0) ||
	    at(box, STAGE_OTHER) ||
	    rlimits_set(box, err) < 0 ||   /* A namespace's sysctls take its capabilities. */
	    privileges_drop(err) < 0 ||
	    (!isolation_of(box->request)->nests && /* Landlock forbids mounts. */
	     landlock_confine(&box->readiness.landlock_abi, err) < 0) ||
	    at(box, STAGE_FILTER) ||        /* Last, so the filter need not allow set-up's calls. */
	    load_filter(box, err) < 0)
		return -1;
	/* clang-format on */
	return at(box, STAGE_OTHER);
}

/* Init keeps none of them while anything runs. */
static int send_handles(struct sandbox *box, struct error *err) {
	struct message message = { .kind = MESSAGE_HANDLES };
	memcpy(message.methods, box->methods, sizeof box->methods);
	const int outcome = channel_send(box->channel, &message, &box->handles, err);
	fd_list_close(&box->handles);
	return outcome;
}

static int hand_over(struct sandbox *box, struct error *err) {
	auto_fd_list struct fd_list fds = {
		{ [READY_SCRATCH] = box->scratch,
		  [READY_WORKDIR] = box->workdir,
		  [READY_PROC] = box->proc,
		  [READY_MOUNTS] = box->mounts },
		READY_FIXED,
	};
	if (box->request->is_shell && (fds.fds[fds.count++] = program_open_pty(err)) < 0)
		return -1;
	if (box->listener >= 0)
		fds.fds[fds.count++] = box->listener;
	if (box->request->is_warm && send_handles(box, err) < 0)
		return -1;
	return channel_send(box->channel, &(struct message){ MESSAGE_READY, .ready = box->readiness },
	                    &fds, err);
}

void init_main(struct sandbox *box) {
	struct message last = { .kind = MESSAGE_ENDED };
	struct error err;
	if (build(box, &err) < 0 || hand_over(box, &err) < 0 ||
	    (box->request->runtime ? runtime_run : program_run)(box, &last.ending, &err) < 0)
		last = (struct message){ MESSAGE_FAILED, .failure = { box->stage, err } };
	channel_send(box->channel, &last, NULL, &err);
	_exit(last.kind == MESSAGE_ENDED ? EXIT_SUCCESS : EXIT_AGENTRUN_ERROR);
}
