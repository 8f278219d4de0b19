#include <fcntl.h>
#include <linux/sched.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "base/file.h"
#include "gateway/packets.h"
#include "isolation/kind.h"
#include "supervise/cgroup_caps.h"
#include "supervise/cpus.h"
#include "supervise/furnish.h"
#include "supervise/idmap.h"
#include "supervise/lend.h"
#include "supervise/skeleton.h"
#include "supervise/supervisor.h"

/* Init makes the network and cgroup namespaces itself, at better moments. */
#define NAMESPACES (CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWIPC | CLONE_NEWUTS)
#define SETUP_PATIENCE (60 * SECOND)
enum { RECHECK_MS = 50 };

static int make_cgroups(struct supervisor *run, struct error *err) {
	struct result *result = run->result;
	struct enforcement *enforced = &result->enforced;
	const struct cgroup *cgroup = &run->cgroup;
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
static int open_pipes(struct supervisor *run, struct sandbox *box, struct parcel *inner,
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

/* Only the workspace can be copied as late as the request comes. */
static int check_mounts(const struct request *request, const enum share_method *methods,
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

static int create_init(struct supervisor *run, struct error *err) {
	auto_close int gateway = take_fd(&run->escort.inits_end);
	struct sandbox box = { .request = run->request, .kvm = -1, .gateway = gateway, .listener = -1 };
	auto_parcel struct parcel inner = { 0 };
	if (cpus_choose(&run->result->limits.millicpus, &box.cpus, err) < 0 ||
	    cgroup_find_version(&run->cgroup.is_v2, err) < 0 ||
	    (run->cgroup.is_v2 && make_cgroups(run, err) < 0) || open_pipes(run, &box, &inner, err) < 0)
		return -1;
	box.limits = isolation_outer_limits(run->request, run->result->limits);
	run->notifier.emulator.cpus = box.cpus;
	struct host_identity *identity = &run->notifier.emulator.identity;
	if (idmap_choose(identity, err) < 0) {
		run->result->failed_stage = STAGE_IDENTITY;
		return -1;
	}
	box.drops_groups = !identity->is_callers;
	const int outcome =
		lend_grants(&box, identity, err) < 0 || check_mounts(run->request, box.methods, err) < 0
			? -1
			: start_init(run, &box, err);
	lend_close(&box);
	return outcome;
}

static int give_identity(struct supervisor *run, struct error *err) {
	const struct host_identity *identity = &run->notifier.emulator.identity;
	if (idmap_write(run->init, identity, err) < 0) {
		run->result->failed_stage = STAGE_IDENTITY;
		return -1;
	}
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

static int order_build(struct supervisor *run, struct error *err) {
	const struct enforcement *enforced = &run->result->enforced;
	auto_parcel struct parcel tasks = { 0 };
	if ((!run->cgroup.is_v2 && make_cgroups(run, err) < 0) ||
	    cgroup_open_tasks(&run->cgroup, &tasks, err) < 0)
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

static int await_report(const struct supervisor *run, int64_t patience, struct message *message,
                        struct parcel *parcel, struct error *err) {
	const int64_t give_up = clock_now() + patience;
	const int wait_ms = patience > 0 ? RECHECK_MS : 0;
	while (poll(&(struct pollfd){ run->channel, POLLIN, 0 }, 1, wait_ms) <= 0)
		if (cancel_signal() || clock_now() >= give_up)
			return error_set(err, ERROR_HOST, "the sandbox's set-up did not finish");
	if (channel_receive(run->channel, message, parcel, err) == 0)
		return 0;
	return err->errnum == EPIPE ? error_set(err, ERROR_HOST, "the sandbox died during set-up") : -1;
}

static int adopt_failure(struct supervisor *run, const struct failure *failure, struct error *err) {
	*err = failure->error;
	error_sanitize(err);
	run->result->failed_stage = failure->stage;
	return -1;
}

/* The supervisor's steps fail when init has, and then init knows the cause. */
static int prefer_inits_cause(struct supervisor *run, struct error *err) {
	struct message message = { 0 };
	struct error ignored;
	for (bool has_more = true; has_more;) {
		auto_parcel struct parcel unused = { 0 };
		has_more = await_report(run, 0, &message, &unused, &ignored) == 0;
		if (has_more && message.kind == MESSAGE_FAILED)
			return adopt_failure(run, &message.failure, err);
	}
	return -1;
}

static int await(struct supervisor *run, enum message_kind kind, size_t fds,
                 struct message *message, struct parcel *parcel, struct error *err) {
	if (await_report(run, SETUP_PATIENCE, message, parcel, err) < 0)
		return -1;
	if (message->kind == MESSAGE_FAILED)
		return adopt_failure(run, &message->failure, err);
	if (message->kind != kind || parcel->count < fds)
		return error_set(err, ERROR_HOST, "the sandbox's init broke its protocol");
	return 0;
}

static int lay_out(struct supervisor *run, struct error *err) {
	const struct host_identity *identity = &run->notifier.emulator.identity;
	const struct budget budget = { run->result->limits, run->notifier.emulator.cpus,
		                           run->cgroup.is_v2 && run->cgroup.dir[CG_MEMORY] >= 0 &&
		                               !run->request->runtime };
	auto_parcel struct parcel stage = { 0 };
	struct message message = { 0 };
	if (await(run, MESSAGE_STAGE, 1, &message, &stage, err) < 0)
		return -1;
	if (!run->request->runtime)
		idmap_act_as_sandbox(identity);
	else if (idmap_own_new_files(identity, err) < 0) /* A kernel may be for root alone to read. */
		return -1;
	const int outcome = skeleton_build(stage.fds[0], run->request, &budget, err);
	idmap_restore(identity);
	if (outcome < 0)
		return -1;
	return channel_send(run->channel, &(struct message){ .kind = MESSAGE_LAID_OUT }, NULL, err);
}

static int arm_tripwires(struct supervisor *run, struct error *err) {
	auto_parcel struct parcel wires = { 0 };
	struct message message = { 0 };
	run->result->enforced.has_gateway = network_is_granted(&run->request->network);
	if (run->result->enforced.has_gateway)
		return 0;
	if (await(run, MESSAGE_TRIPWIRES, TRIPWIRE_COUNT, &message, &wires, err) < 0)
		return -1;
	for (size_t i = 0; i < TRIPWIRE_COUNT; i++)
		if (packets_arm(run->tripwires[i] = take_fd(&wires.fds[i])) < 0)
			return error_host(err, "watch the sandbox's packets");
	return 0;
}

static int take_handles(struct supervisor *run, struct error *err) {
	struct message message = { 0 };
	if (await(run, MESSAGE_HANDLES, HANDLE_COUNT, &message, &run->handles, err) < 0)
		return -1;
	memcpy(run->result->methods, message.methods, sizeof message.methods);
	return check_mounts(run->request, message.methods, err);
}

static int furnish(struct supervisor *run, struct error *err) {
	auto_parcel struct parcel scratch = { 0 };
	struct message message = { 0 };
	if (!request_brings_files(run->request) || run->request->is_warm)
		return 0;
	if (await(run, MESSAGE_STAGED, 1, &message, &scratch, err) < 0)
		return -1;
	memcpy(run->result->methods, message.methods, sizeof message.methods);
	if (furnish_scratch(scratch.fds[0], run->request, &run->notifier.emulator.identity,
	                    &run->baseline, run->result, err) < 0)
		return -1;
	return channel_send(run->channel, &(struct message){ .kind = MESSAGE_FURNISHED }, NULL, err);
}

/* The pty takes the pipes' place in the relays. */
static int connect_terminal(struct supervisor *run, int pty, struct error *err) {
	drop_fd(&run->outputs[0].pipe);
	run->outputs[0].pipe = pty;
	if (dup3(pty, run->input.pipe[1], O_CLOEXEC) < 0)
		return error_host(err, "connect the shell's pty");
	return terminal_take(&run->terminal, pty, err);
}

static int await_ready(struct supervisor *run, struct error *err) {
	struct enforcement *enforced = &run->result->enforced;
	const size_t before_listener = READY_FIXED + (size_t)run->request->is_shell;
	auto_parcel struct parcel parcel = { 0 };
	struct message message = { 0 };
	if (await(run, MESSAGE_READY, before_listener, &message, &parcel, err) < 0)
		return -1;
	run->notifier.emulator.scratch = run->meter.scratch = take_fd(&parcel.fds[READY_SCRATCH]);
	run->result->changes.source = take_fd(&parcel.fds[READY_WORKDIR]);
	run->meter.proc = take_fd(&parcel.fds[READY_PROC]);
	run->mounts = take_fd(&parcel.fds[READY_MOUNTS]);
	if (parcel.count > before_listener)
		run->notifier.listener = take_fd(&parcel.fds[before_listener]);
	run->notifier.rebuilder = message.ready.needs_rebuilds ? run->channel : -1;
	enforced->records_syscalls = run->notifier.listener >= 0;
	enforced->sandbox = message.ready;
	enforced->isolation = run->request->isolation;
	enforced->accelerator = run->request->accelerator;
	return run->request->is_shell ? connect_terminal(run, take_fd(&parcel.fds[READY_FIXED]), err)
	                              : 0;
}

static int seal_baseline(struct supervisor *run, struct error *err) {
	const struct source *source = &run->request->source;
	struct manifest *manifest = &run->baseline.manifest;
	if (source->place == SOURCE_IN_WORKDIR)
		manifest_add(manifest, source->name)->state.sha256 =
			digest_of(source->text.data, source->text.size);
	if (manifest_seal(manifest, run->result->changes.source) < 0)
		return error_errno(err, ERROR_IO, "note what the working directory holds");
	return run->request->audit_log ? furnish_hash_inputs(manifest, run->result, err) : 0;
}

static int check_strictness(const struct supervisor *run, struct error *err) {
	struct error cause;
	if (!run->request->strict || enforcement_is_strict(&run->result->enforced, &cause))
		return 0;
	error_set(err, ERROR_HOST, "--strict refuses a weaker fallback: %s", cause.message);
	return error_hint(err, "%s", cause.hint);
}

int supervisor_start_program(struct supervisor *run, const struct parcel *orders,
                             struct error *err) {
	struct result *result = run->result;
	const struct limits *limits = &result->limits;
	if ((!run->request->is_warm && seal_baseline(run, err) < 0) || check_strictness(run, err) < 0 ||
	    meter_start(&run->meter, err) < 0)
		return -1;
	if (cancel_signal())
		return error_set(err, ERROR_HOST, "cancelled during set-up");
	const int64_t now = clock_now();
	const struct start start = {
		limits->timeout_ms > 0 ? now + (int64_t)limits->timeout_ms * MILLISECOND : INT64_MAX,
		limits->cpu_time_ms,
		limits->pids,
	};
	if (channel_send(run->channel, &(struct message){ MESSAGE_START, .start = start }, orders,
	                 err) < 0)
		return -1;
	run->started_at = now;
	result->deadline = start.deadline;
	result->usage.setup = now - result->began;
	result->phase = run->request->compile.count > 0 ? PHASE_COMPILE : PHASE_RUN;
	result->enforced.built = true;
	return 0;
}

int supervisor_build(struct supervisor *run, struct error *err) {
	if (create_init(run, err) < 0)
		return -1;
	if (give_identity(run, err) < 0 || lay_out(run, err) < 0 || arm_tripwires(run, err) < 0 ||
	    furnish(run, err) < 0 || order_build(run, err) < 0)
		return prefer_inits_cause(run, err);
	cgroup_sweep(&run->cgroup); /* There is nothing else to do until init is ready. */
	return run->request->is_warm && take_handles(run, err) < 0 ? -1 : await_ready(run, err);
}
