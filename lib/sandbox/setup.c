/* setup.c: the supervisor's side of the set-up that sandbox/channel.h shows. */
#include <fcntl.h>
#include <string.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "net/offline.h"
#include "sandbox/create.h"
#include "sandbox/files/copy_in.h"
#include "sandbox/skeleton.h"

#define SETUP_TIMEOUT (60 * SECOND)
enum { RECHECK_MS = 50 };

static int refuse_delay(const struct supervisor *run, struct error *err) {
	error_set(err, ERROR_HOST, "the sandbox's set-up did not finish");
	return run->request->accelerator == ACCELERATOR_KVM
	           ? error_hint(err,
	                        "if the guest does not boot under this host's KVM, use --accel tcg")
	           : -1;
}

static int await_report(const struct supervisor *run, int64_t patience, struct message *message,
                        struct fd_list *fds, struct error *err) {
	const int64_t give_up = clock_now() + patience;
	const int wait_ms = patience > 0 ? RECHECK_MS : 0;
	while (poll(&(struct pollfd){ run->channel, POLLIN, 0 }, 1, wait_ms) <= 0)
		if (cancel_signal() || clock_now() >= give_up)
			return refuse_delay(run, err);
	if (channel_receive(run->channel, message, fds, err) == 0)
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
		auto_fd_list struct fd_list unused = { 0 };
		has_more = await_report(run, 0, &message, &unused, &ignored) == 0;
		if (has_more && message.kind == MESSAGE_FAILED)
			return adopt_failure(run, &message.failure, err);
	}
	return -1;
}

static int await(struct supervisor *run, enum message_kind kind, size_t fd_count,
                 struct message *message, struct fd_list *fds, struct error *err) {
	if (await_report(run, SETUP_TIMEOUT, message, fds, err) < 0)
		return -1;
	if (message->kind == MESSAGE_FAILED)
		return adopt_failure(run, &message->failure, err);
	if (message->kind != kind || fds->count < fd_count)
		return error_set(err, ERROR_HOST, "the sandbox's init broke its protocol");
	return 0;
}

/* The host is surveyed while init makes the stage. */
static int make_skeleton(struct supervisor *run, struct error *err) {
	auto_skeleton struct skeleton skeleton = { 0 };
	auto_fd_list struct fd_list stage = { 0 };
	struct message message = { 0 };
	if (skeleton_plan(&skeleton, run->request, err) < 0 ||
	    await(run, MESSAGE_STAGE, 1, &message, &stage, err) < 0)
		return -1;
	return skeleton_build(&skeleton, stage.fds[0], run->request, &run->result->limits, err);
}

static int lay_out(struct supervisor *run, struct error *err) {
	const struct host_identity *identity = &run->notifier.emulator.identity;
	if (!run->request->runtime)
		idmap_act_as_sandbox(identity);
	else if (idmap_own_new_files(identity, err) < 0) /* A kernel may be for root alone to read. */
		return -1;
	const int outcome = make_skeleton(run, err);
	idmap_restore(identity);
	if (outcome < 0)
		return -1;
	return channel_send(run->channel, &(struct message){ .kind = MESSAGE_LAID_OUT }, NULL, err);
}

/* With a grant, init links the namespace to the gateway's. */
static int cut_network_off(struct supervisor *run, struct error *err) {
	run->result->enforced.has_gateway = network_is_granted(&run->request->network);
	const int outcome = run->result->enforced.has_gateway ? 0 : offline_build(run, err);
	drop_fd(&run->user_namespace);
	return outcome;
}

static int take_handles(struct supervisor *run, struct error *err) {
	struct message message = { 0 };
	if (await(run, MESSAGE_HANDLES, HANDLE_COUNT, &message, &run->handles, err) < 0)
		return -1;
	memcpy(run->result->methods, message.methods, sizeof message.methods);
	return create_check_mounts(run->request, message.methods, err);
}

static int copy_in(struct supervisor *run, struct error *err) {
	auto_fd_list struct fd_list scratch = { 0 };
	struct message message = { 0 };
	if (!request_brings_files(run->request) || run->request->is_warm)
		return 0;
	if (await(run, MESSAGE_STAGED, 1, &message, &scratch, err) < 0)
		return -1;
	memcpy(run->result->methods, message.methods, sizeof message.methods);
	if (copy_in_grants(scratch.fds[0], run->request, &run->notifier.emulator.identity, &run->files,
	                   run->result, err) < 0)
		return -1;
	return channel_send(run->channel, &(struct message){ .kind = MESSAGE_COPIED }, NULL, err);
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
	auto_fd_list struct fd_list fds = { 0 };
	struct message message = { 0 };
	if (await(run, MESSAGE_READY, before_listener, &message, &fds, err) < 0)
		return -1;
	run->notifier.emulator.scratch = run->sampler.scratch = take_fd(&fds.fds[READY_SCRATCH]);
	run->result->changes.source.top = take_fd(&fds.fds[READY_WORKDIR]);
	run->sampler.proc = take_fd(&fds.fds[READY_PROC]);
	run->mounts = take_fd(&fds.fds[READY_MOUNTS]);
	if (fds.count > before_listener)
		run->notifier.listener = take_fd(&fds.fds[before_listener]);
	run->notifier.rebuilder = message.ready.needs_rebuilds ? run->channel : -1;
	run->notifier.init = run->init;
	enforced->records_syscalls = run->notifier.listener >= 0;
	enforced->sandbox = message.ready;
	enforced->isolation = run->request->isolation;
	enforced->accelerator = run->request->accelerator;
	return run->request->is_shell ? connect_terminal(run, take_fd(&fds.fds[READY_FIXED]), err) : 0;
}

static int seal_baseline(struct supervisor *run, struct error *err) {
	const struct source *source = &run->request->source;
	struct manifest *manifest = &run->files.workdir.manifest;
	if (source->place == SOURCE_IN_WORKDIR)
		manifest_add(manifest, source->name)->state.sha256 =
			digest_of(source->text.data, source->text.size);
	if (manifest_seal(manifest, run->result->changes.source.top) < 0 ||
	    manifest_seal(&run->files.repository.manifest, run->result->changes.source.repository) < 0)
		return error_errno(err, ERROR_IO, "note what the working directory holds");
	return run->request->audit_log ? copy_in_hash_inputs(manifest, run->result, err) : 0;
}

static int check_strictness(const struct supervisor *run, struct error *err) {
	struct error cause;
	if (!run->request->strict || enforcement_is_strict(&run->result->enforced, &cause))
		return 0;
	error_set(err, ERROR_HOST, "--strict refuses a weaker fallback: %s", cause.message);
	return error_hint(err, "%s", cause.hint);
}

int supervisor_start_program(struct supervisor *run, const struct fd_list *orders,
                             struct error *err) {
	struct result *result = run->result;
	const struct limits *limits = &result->limits;
	if ((!run->request->is_warm && seal_baseline(run, err) < 0) || check_strictness(run, err) < 0 ||
	    usage_start(&run->sampler, err) < 0)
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
	/* With an image there is no host to survey while init makes the stage. */
	if (create_give_identity(run, err) < 0 ||
	    (run->request->base && create_make_cgroups(run, err) < 0) || lay_out(run, err) < 0 ||
	    copy_in(run, err) < 0 || create_order_build(run, err) < 0 || cut_network_off(run, err) < 0)
		return prefer_inits_cause(run, err);
	cgroup_sweep(&run->cgroup); /* There is nothing else to do until init is ready. */
	return run->request->is_warm && take_handles(run, err) < 0 ? -1 : await_ready(run, err);
}
