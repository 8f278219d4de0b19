#include "sandbox/create.h"

#include <fcntl.h>
#include <linux/sched.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "backend/backend.h"
#include "base/cpus.h"
#include "base/io/file.h"
#include "init/init_state.h"
#include "sandbox/cgroup/cgroup_caps.h"
#include "sandbox/files/mount_sources.h"
#include "sandbox/root/packaged.h"
#include "sandbox/template/nest.h"
#include "seccomp/filter.h"
#include "spec/idmap.h"

/* Init unshares the other namespaces itself, in parallel with the supervisor's work. */
#define NAMESPACES (CLONE_NEWUSER | CLONE_NEWPID)

/* Does nothing if they exist already. */
static int make_cgroups(struct sandbox *sandbox, struct error *err) {
	struct sandbox_report *report = &sandbox->report;
	struct enforcement *enforced = &report->enforced;
	const struct cgroup *cgroup = &sandbox->cgroup;
	if (*cgroup->name)
		return 0;
	const struct limits outer = backend_starting_limits(&sandbox->spec->runtime, report->limits);
	const mode_t callers_umask = umask(022);
	const int made = cgroup_create(&sandbox->cgroup, sandbox->spec->cgroup, sandbox->spec->id, err);
	umask(callers_umask);
	if (made < 0 || cgroup_caps_set(cgroup, &outer, err) < 0)
		return -1;
	cgroup_describe(cgroup, enforced);
	enforced->is_session = sandbox->spec->store != NULL;
	if (enforced->cpu != BY_WATCHDOG || report->limits.millicpus % 1000 == 0)
		return 0;
	error_set(err, ERROR_HOST, "a fraction of a CPU needs a cgroup: %s",
	          enforced->why_no_cgroup.message);
	return error_hint(err, "give --cpus a whole number; agentrun doctor says how to get a cgroup");
}

static int open_channel(struct sandbox *sandbox, int *inits_end, struct error *err) {
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return error_host(err, "make the sandbox's channel");
	sandbox->channel = ends[0];
	*inits_end = ends[1];
	return 0;
}

static int refuse_placement(const struct sandbox *sandbox, struct error *err) {
	error_host(err, "start the sandbox in a cgroup beneath %s",
	           sandbox->cgroup.parents.path[CG_MEMORY]);
	return error_hint(err, "cgroup v2 moves a process only within a subtree that you own: start "
	                       "agentrun from a cgroup in that subtree, or use --cgroup none");
}

struct birth {
	struct init_state *init;
	int cgroup; /* of version 2, or -1 */
	bool is_placed;
};

/* Moving a process into a v2 cgroup can stall for milliseconds, so init is created in it. */
static long clone_init(void *context, unsigned long flags, int *pidfd) {
	struct birth *birth = context;
	const unsigned exit_signal = flags & CLONE_PARENT ? 0 : SIGCHLD;
	const struct clone_args into_cgroup = {
		.flags = NAMESPACES | CLONE_INTO_CGROUP | flags,
		.pidfd = (uintptr_t)pidfd,
		.exit_signal = exit_signal,
		.cgroup = (unsigned)birth->cgroup,
	};
	long pid = birth->cgroup < 0 ? -1 : syscall(SYS_clone3, &into_cgroup, sizeof into_cgroup);
	birth->is_placed = pid >= 0;
	/* Containers often refuse clone3. Cloning and then moving also shows which of the two fails. */
	if (!birth->is_placed)
		pid = syscall(SYS_clone, NAMESPACES | flags | exit_signal, 0, pidfd, 0, 0);
	if (pid == 0)
		init_main(birth->init);
	return pid;
}

static int start_init(struct sandbox *sandbox, struct init_state *init, struct error *err) {
	const struct template *template = sandbox->spec->template;
	struct birth birth = { init,
		                   .cgroup = sandbox->cgroup.is_v2 ? sandbox->cgroup.dir[CG_MEMORY] : -1 };
	if (template) {
		if (nest_start_init(template, &sandbox->identity, clone_init, &birth, &sandbox->init, err) <
		    0)
			return -1;
	} else if ((sandbox->init = (pid_t)clone_init(&birth, 0, NULL)) < 0) {
		sandbox->init = 0;
		sandbox->report.failed_stage = STAGE_NAMESPACES;
		return error_host(err, "create the sandbox's namespaces");
	}
	cpus_send_elsewhere(sandbox->init);
	if (birth.cgroup >= 0 && !birth.is_placed &&
	    file_control(birth.cgroup, "cgroup.procs", "%d", sandbox->init) < 0)
		return refuse_placement(sandbox, err);
	return 0;
}

int create_check_mounts(const struct sandbox_spec *spec, const enum share_method *methods,
                        struct error *err) {
	for (size_t i = 0; i < spec->grants.count && spec->is_prestarted; i++) {
		const struct grant *grant = &spec->grants.items[i];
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

int create_init(struct sandbox *sandbox, struct error *err) {
	auto_close int gateway = take_fd(&sandbox->gateway.inits_end);
	auto_free char *cache = root_cache_open(&sandbox->cache);
	auto_free char *packaged = packaged_open(sandbox->spec, &sandbox->cache.packaged);
	sandbox->report.enforced.lacks_packaged_files = !packaged && !sandbox->spec->base;
	struct init_state init = { .spec = sandbox->spec,
		                       .cache_path = cache,
		                       .cache = -1,
		                       .packaged_path = packaged,
		                       .packaged = -1,
		                       .devices = -1,
		                       .disk = -1,
		                       .store = -1,
		                       .gateway = gateway,
		                       .listener = -1 };
	auto_close int channel = -1;
	if (cpus_choose(&sandbox->report.limits.millicpus, &init.view.cpus, err) < 0 ||
	    cgroup_find_version(&sandbox->cgroup.is_v2, err) < 0 ||
	    (sandbox->cgroup.is_v2 && make_cgroups(sandbox, err) < 0) ||
	    open_channel(sandbox, &channel, err) < 0)
		return -1;
	init.channel = channel;
	init.limits = backend_starting_limits(&sandbox->spec->runtime, sandbox->report.limits);
	init.view.limits = sandbox->report.limits;
	init.view.has_cgroup2 = sandbox->cgroup.dir[CG_MEMORY] >= 0 && !sandbox->spec->runtime.path;
	sandbox->notifier.emulator.cpus = init.view.cpus;
	struct host_identity *identity = &sandbox->identity;
	*identity = sandbox->spec->owner;
	/* A template's id must be none that a run can get. */
	if (!sandbox->spec->store &&
	    (sandbox->spec->is_template ? idmap_choose_lasting : idmap_choose)(identity, err) < 0) {
		sandbox->report.failed_stage = STAGE_IDENTITY;
		return -1;
	}
	sandbox->notifier.emulator.identity = *identity;
	init.drops_groups = !identity->is_callers;
	const int outcome = mount_sources_open(&init, identity, err) < 0 ||
	                            create_check_mounts(sandbox->spec, init.methods, err) < 0
	                        ? -1
	                        : start_init(sandbox, &init, err);
	memcpy(sandbox->report.methods, init.methods,
	       sizeof init.methods); /* Init may still fall back to a copy. */
	mount_sources_close(&init);
	return outcome;
}

int create_give_identity(struct sandbox *sandbox, struct error *err) {
	const struct host_identity *identity = &sandbox->identity;
	if (!sandbox->spec->template && /* A nested init has its maps already. */
	    (sandbox->spec->is_template ? idmap_write_template : idmap_write)(sandbox->init, identity,
	                                                                      err) < 0) {
		sandbox->report.failed_stage = STAGE_IDENTITY;
		return -1;
	}
	auto_free char *own = xasprintf("/proc/%d/ns/user", sandbox->init);
	if ((sandbox->user_namespace = open(own, O_RDONLY | O_CLOEXEC)) < 0)
		return error_host(err, "open the sandbox's user namespace");
	auto_free char *pids = xasprintf("/proc/%d/ns/pid", sandbox->init);
	if (sandbox->spec->store && stat(pids, &sandbox->pid_namespace) < 0)
		return error_host(err, "look at the sandbox's PID namespace");
	/* The host's OOM killer should pick the sandbox first. And if init inherited a caller's -1000,
	 * reaching the memory cap would hang the program instead of killing it. */
	auto_free char *score = xasprintf("/proc/%d/oom_score_adj", sandbox->init);
	if (file_control(AT_FDCWD, score, "1000") < 0)
		return error_host(err, "offer the sandbox to the OOM killer");
	return channel_send(sandbox->channel, &(struct message){ .kind = MESSAGE_MAPPED }, NULL, err);
}

int create_order_build(struct sandbox *sandbox, struct error *err) {
	const struct enforcement *enforced = &sandbox->report.enforced;
	auto_fd_list struct fd_list tasks = { 0 };
	if (make_cgroups(sandbox, err) < 0 ||
	    (!sandbox->cgroup.is_v2 && cgroup_open_entries(&sandbox->cgroup, &tasks, err) < 0))
		return -1;
	const struct build_order order = {
		.filter_mode = (enforced->memory == BY_WATCHDOG ? FILTER_WATCHDOG : 0U) |
		               (enforced->cpu == BY_WATCHDOG ? FILTER_PINNED : 0U),
		.limits_processes = enforced->pids == BY_RLIMIT,
		.is_watched = sandbox->spec->store || enforced->why_no_cgroup.code != ERROR_NONE ||
		              (enforced->memory == BY_CGROUP1 && sandbox->identity.is_callers),
		.has_cgroup2 = enforced->memory == BY_CGROUP2,
	};
	return channel_send(sandbox->channel, &(struct message){ MESSAGE_BUILD, .build = order },
	                    &tasks, err);
}
