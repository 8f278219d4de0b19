#include "sandbox/create.h"

#include <fcntl.h>
#include <linux/sched.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "backend/backend.h"
#include "base/io/file.h"
#include "sandbox/cgroup/cgroup_caps.h"
#include "sandbox/cpus.h"
#include "sandbox/files/mount_sources.h"
#include "spec/idmap.h"

/* The others are made later, while there is other work to do beside it. */
#define NAMESPACES (CLONE_NEWUSER | CLONE_NEWPID)

int create_make_cgroups(struct supervisor *run, struct error *err) {
	struct result *result = run->result;
	struct enforcement *enforced = &result->enforced;
	const struct cgroup *cgroup = &run->cgroup;
	if (*cgroup->name)
		return 0;
	const struct limits outer = isolation_outer_limits(run->request, result->limits);
	const mode_t callers_umask = umask(022);
	const int made = cgroup_create(&run->cgroup, run->request->cgroup, result->id, err);
	umask(callers_umask);
	if (made < 0 || cgroup_caps_set(cgroup, &outer, err) < 0)
		return -1;
	cgroup_describe(cgroup, enforced);
	if (enforced->cpu != BY_WATCHDOG || result->limits.millicpus % 1000 == 0)
		return 0;
	error_set(err, ERROR_HOST, "a fraction of a CPU needs a cgroup: %s",
	          enforced->why_no_cgroup.message);
	return error_hint(err, "give --cpus a whole number; agentrun doctor says how to get a cgroup");
}

/* The caller's own descriptors never go in: /proc/self/fd would reopen them with more rights. */
static int open_pipes(struct supervisor *run, struct sandbox *box, struct fd_list *inner,
                      struct error *err) {
	int ends[2];
	if (input_open_pipe(&run->input, err) < 0)
		return -1;
	box->stdio[STDIN_FILENO] = run->input.pipe[0];
	for (int i = 0; i < 2; i++) {
		if (pipe2(ends, O_CLOEXEC) < 0)
			return error_host(err, "make a pipe for the output");
		run->outputs[i].pipe = ends[0];
		box->stdio[STDOUT_FILENO + i] = inner->fds[inner->count++] = ends[1];
		if (fcntl(ends[0], F_SETFL, O_NONBLOCK) < 0)
			return error_host(err, "make a pipe for the output");
	}
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return error_host(err, "make the sandbox's channel");
	run->channel = ends[0];
	box->channel = inner->fds[inner->count++] = ends[1];
	return 0;
}

static int refuse_placement(const struct supervisor *run, struct error *err) {
	error_host(err, "start the sandbox in a cgroup beneath %s",
	           run->cgroup.parents.path[CG_MEMORY]);
	return error_hint(err, "cgroup v2 moves a process only within a subtree that you own: start "
	                       "agentrun from a cgroup in that subtree, or use --cgroup none");
}

/* Moving a process into a v2 cgroup can stall for milliseconds, so init is born there. */
static int start_init(struct supervisor *run, struct sandbox *box, struct error *err) {
	const int cgroup = run->cgroup.is_v2 ? run->cgroup.dir[CG_MEMORY] : -1;
	const struct clone_args into_cgroup = {
		.flags = NAMESPACES | CLONE_INTO_CGROUP,
		.exit_signal = SIGCHLD,
		.cgroup = (unsigned)cgroup,
	};
	long pid = cgroup < 0 ? -1 : syscall(SYS_clone3, &into_cgroup, sizeof into_cgroup);
	const bool is_placed = pid >= 0;
	if (!is_placed) /* Containers' filters refuse clone3; and two steps tell two causes apart. */
		pid = syscall(SYS_clone, NAMESPACES | SIGCHLD, 0, 0, 0, 0);
	if (pid == 0)
		init_main(box);
	if (pid < 0) {
		run->result->failed_stage = STAGE_NAMESPACES;
		return error_host(err, "create the sandbox's namespaces");
	}
	run->init = (pid_t)pid;
	cpus_send_elsewhere(run->init);
	if (cgroup >= 0 && !is_placed && file_control(cgroup, "cgroup.procs", "%d", run->init) < 0)
		return refuse_placement(run, err);
	return 0;
}

int create_check_mounts(const struct request *request, const enum share_method *methods,
                        struct error *err) {
	for (size_t i = 0; i < request->grants.count && request->is_warm; i++) {
		const struct grant *grant = &request->grants.items[i];
		if (grant->kind != GRANT_WORKSPACE &&
		    (methods[i] == SHARE_COPY || methods[i] == SHARE_FILE_COPY)) {
			error_set(err, ERROR_HOST,
			          "a warm sandbox cannot have %.300s, which this host can only copy",
			          grant->source);
			return error_hint(err, "give it with --in, or leave --warm out");
		}
	}
	return 0;
}

int create_init(struct supervisor *run, struct error *err) {
	auto_close int gateway = take_fd(&run->gateway.inits_end);
	struct sandbox box = { .request = run->request, .kvm = -1, .gateway = gateway, .listener = -1 };
	auto_fd_list struct fd_list inner = { 0 };
	if (cpus_choose(&run->result->limits.millicpus, &box.view.cpus, err) < 0 ||
	    cgroup_find_version(&run->cgroup.is_v2, err) < 0 ||
	    (run->cgroup.is_v2 && create_make_cgroups(run, err) < 0) ||
	    open_pipes(run, &box, &inner, err) < 0)
		return -1;
	box.limits = isolation_outer_limits(run->request, run->result->limits);
	box.view.limits = run->result->limits;
	box.view.has_cgroup2 = run->cgroup.dir[CG_MEMORY] >= 0 && !run->request->runtime;
	run->notifier.emulator.cpus = box.view.cpus;
	struct host_identity *identity = &run->notifier.emulator.identity;
	if (idmap_choose(identity, err) < 0) {
		run->result->failed_stage = STAGE_IDENTITY;
		return -1;
	}
	box.drops_groups = !identity->is_callers;
	const int outcome = mount_sources_open(&box, identity, err) < 0 ||
	                            create_check_mounts(run->request, box.methods, err) < 0
	                        ? -1
	                        : start_init(run, &box, err);
	memcpy(run->result->methods, box.methods, sizeof box.methods); /* unless init says more */
	mount_sources_close(&box);
	return outcome;
}

int create_give_identity(struct supervisor *run, struct error *err) {
	const struct host_identity *identity = &run->notifier.emulator.identity;
	if (idmap_write(run->init, identity, err) < 0) {
		run->result->failed_stage = STAGE_IDENTITY;
		return -1;
	}
	auto_free char *own = xasprintf("/proc/%d/ns/user", run->init);
	if ((run->user_namespace = open(own, O_RDONLY | O_CLOEXEC)) < 0)
		return error_host(err, "open the sandbox's user namespace");
	/* The host's first victim; and a caller's immunity would make the memory cap a hang. */
	auto_free char *score = xasprintf("/proc/%d/oom_score_adj", run->init);
	if (file_control(AT_FDCWD, score, "1000") < 0)
		return error_host(err, "offer the sandbox to the OOM killer");
	if (channel_send(run->channel, &(struct message){ .kind = MESSAGE_MAPPED }, NULL, err) < 0)
		return -1;
	/* So that /dev/stdout and its like can be opened. */
	const int pipes[] = { run->input.pipe[0], run->outputs[0].pipe, run->outputs[1].pipe };
	for (size_t i = 0; i < COUNT_OF(pipes) && !identity->is_callers; i++)
		if (fchown(pipes[i], identity->uid, identity->gid) < 0)
			return error_host(err, "hand the standard streams to the sandbox's user");
	return 0;
}

int create_order_build(struct supervisor *run, struct error *err) {
	const struct enforcement *enforced = &run->result->enforced;
	auto_fd_list struct fd_list tasks = { 0 };
	if (create_make_cgroups(run, err) < 0 || cgroup_open_tasks(&run->cgroup, &tasks, err) < 0)
		return -1;
	const struct build_order order = {
		.filter_mode = (enforced->memory == BY_WATCHDOG ? FILTER_WATCHDOG : 0U) |
		               (enforced->cpu == BY_WATCHDOG ? FILTER_PINNED : 0U),
		.limits_processes = enforced->pids == BY_RLIMIT,
		.is_watched =
			enforced->why_no_cgroup.code != ERROR_NONE ||
			(enforced->memory == BY_CGROUP1 && run->notifier.emulator.identity.is_callers),
		.has_cgroup2 = enforced->memory == BY_CGROUP2,
	};
	return channel_send(run->channel, &(struct message){ MESSAGE_BUILD, .build = order }, &tasks,
	                    err);
}
