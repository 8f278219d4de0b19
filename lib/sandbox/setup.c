/* setup.c: the supervisor's side of the set-up that spec/protocol.h shows. */
#include <fcntl.h>
#include <string.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "net/offline.h"
#include "sandbox/create.h"
#include "sandbox/files/copy_in.h"
#include "sandbox/root/lay_out.h"

#define SETUP_TIMEOUT (60 * SECOND)
#define BOOT_TIMEOUT (180 * SECOND) /* An emulated or nested machine on a busy host is slow. */

static int refuse_delay(const struct sandbox *sandbox, struct error *err) {
	error_set(err, ERROR_HOST, "the sandbox's set-up did not finish");
	if (!sandbox->spec->runtime.uses_kvm)
		return -1;
	return error_hint(err,
	                  "if no guest boots under this host's KVM, use --isolation vm --accel tcg");
}

static int await_report(const struct sandbox *sandbox, int64_t timeout, struct message *message,
                        struct fd_list *fds, struct error *err) {
	if (cancel_poll(&(struct pollfd){ sandbox->channel, POLLIN, 0 }, 1, clock_now() + timeout) <= 0)
		return refuse_delay(sandbox, err);
	if (channel_receive(sandbox->channel, message, fds, err) == 0)
		return 0;
	return err->errnum == EPIPE ? error_set(err, ERROR_HOST, "the sandbox died during set-up") : -1;
}

static int adopt_failure(struct sandbox *sandbox, const struct failure *failure,
                         struct error *err) {
	*err = failure->error;
	error_sanitize(err);
	sandbox->report.failed_stage = failure->stage;
	return -1;
}

/* When init fails, the supervisor's next step fails too, but init's error names the real cause. */
static int prefer_init_error(struct sandbox *sandbox, struct error *err) {
	struct message message = { 0 };
	struct error ignored;
	for (bool has_more = true; has_more;) {
		auto_fd_list struct fd_list unused = { 0 };
		has_more = await_report(sandbox, 0, &message, &unused, &ignored) == 0;
		if (has_more && message.kind == MESSAGE_FAILED)
			return adopt_failure(sandbox, &message.failure, err);
	}
	return -1;
}

static int await(struct sandbox *sandbox, enum message_kind kind, size_t fd_count,
                 struct message *message, struct fd_list *fds, struct error *err) {
	const int64_t timeout = sandbox->spec->runtime.kernel ? BOOT_TIMEOUT : SETUP_TIMEOUT;
	if (await_report(sandbox, timeout, message, fds, err) < 0)
		return -1;
	if (message->kind == MESSAGE_FAILED)
		return adopt_failure(sandbox, &message->failure, err);
	if (message->kind != kind || fds->count < fd_count)
		return error_set(err, ERROR_HOST, "the sandbox's init broke its protocol");
	return 0;
}

/* The cache is checked while init makes the stage. */
static int lay_out(struct sandbox *sandbox, struct error *err) {
	const struct host_identity *identity = &sandbox->identity;
	auto_buffer struct buffer plan = { 0 };
	auto_fd_list struct fd_list stage = { 0 };
	struct message message = { 0 };
	const bool has_cache =
		root_cache_load(&sandbox->cache, sandbox->spec, identity, sandbox->user_namespace, &plan);
	auto_fd_list struct fd_list tree = { { sandbox->cache.tree }, sandbox->cache.tree >= 0 };
	sandbox->cache.tree = -1;
	if (await(sandbox, MESSAGE_STAGE, 1, &message, &stage, err) < 0)
		return -1;
	if (!sandbox->spec->runtime.path)
		idmap_act_as_sandbox(identity);
	else if (idmap_own_new_files(identity, err) < 0) /* Only root may be able to read the kernel. */
		return -1;
	const int outcome = lay_out_stage(stage.fds[0], sandbox->spec, &sandbox->report.limits,
	                                  &sandbox->notifier.emulator.cpus, has_cache, &plan, err);
	idmap_restore(identity);
	if (outcome < 0)
		return -1;
	return channel_send(sandbox->channel, &(struct message){ .kind = MESSAGE_LAID_OUT }, &tree,
	                    err);
}

/* With a network grant, init creates the network namespace itself and links it to the gateway. */
static int make_network(struct sandbox *sandbox, struct error *err) {
	sandbox->report.enforced.has_gateway = network_is_granted(&sandbox->spec->network);
	auto_close int user_namespace = take_fd(&sandbox->user_namespace);
	struct offline offline = { user_namespace, sandbox->channel, sandbox->offline_sockets };
	if (sandbox->report.enforced.has_gateway || offline_build(&offline, err) == 0)
		return 0;
	sandbox->report.failed_stage = STAGE_NAMESPACES;
	return -1;
}

static int take_entrance(struct sandbox *sandbox, struct error *err) {
	struct message message = { 0 };
	if (!sandbox->spec->template && !sandbox->spec->is_template)
		return 0;
	return await(sandbox, MESSAGE_ENTRANCE, ENTRANCE_RULESET, &message, &sandbox->entrance, err);
}

static int take_handles(struct sandbox *sandbox, struct error *err) {
	struct message message = { 0 };
	const size_t count = sandbox->spec->is_prestarted ? HANDLE_COUNT : HANDLE_COVERS;
	if (await(sandbox, MESSAGE_HANDLES, count, &message, &sandbox->handles, err) < 0)
		return -1;
	memcpy(sandbox->report.methods, message.methods, sizeof message.methods);
	return create_check_mounts(sandbox->spec, message.methods, err);
}

static int copy_in(struct sandbox *sandbox, struct error *err) {
	auto_fd_list struct fd_list scratch = { 0 };
	struct message message = { 0 };
	if (!spec_copies_at_create(sandbox->spec))
		return 0;
	if (await(sandbox, MESSAGE_STAGED, 1, &message, &scratch, err) < 0)
		return -1;
	memcpy(sandbox->report.methods, message.methods, sizeof message.methods);
	if (copy_in_grants(scratch.fds[0], sandbox->spec, &sandbox->identity, &sandbox->files,
	                   &sandbox->report, err) < 0)
		return -1;
	return channel_send(sandbox->channel, &(struct message){ .kind = MESSAGE_COPIED }, NULL, err);
}

static int await_ready(struct sandbox *sandbox, struct error *err) {
	struct enforcement *enforced = &sandbox->report.enforced;
	const size_t before_listener = READY_FIXED + (size_t)spec_has_hosts_pty(sandbox->spec);
	auto_fd_list struct fd_list fds = { 0 };
	struct message message = { 0 };
	if (await(sandbox, MESSAGE_READY, before_listener, &message, &fds, err) < 0)
		return -1;
	sandbox->notifier.emulator.scratch = sandbox->sampler.scratch =
		take_fd(&fds.fds[READY_SCRATCH]);
	sandbox->files.inside.top = take_fd(&fds.fds[READY_WORKDIR]);
	sandbox->sampler.proc = take_fd(&fds.fds[READY_PROC]);
	sandbox->mounts = take_fd(&fds.fds[READY_MOUNTS]);
	if (fds.count > before_listener)
		sandbox->notifier.listener = take_fd(&fds.fds[before_listener]);
	sandbox->notifier.rebuilder = message.ready.needs_rebuilds ? sandbox->channel : -1;
	sandbox->notifier.init = sandbox->init;
	enforced->records_syscalls = sandbox->notifier.listener >= 0;
	enforced->sandbox = message.ready;
	enforced->kernel = sandbox->spec->runtime.mechanism;
	enforced->has_own_kernel = sandbox->spec->runtime.has_own_kernel;
	enforced->is_machine = sandbox->spec->runtime.has_cgroups;
	enforced->has_pid_rlimit = sandbox->spec->runtime.has_pid_rlimit;
	if (spec_has_hosts_pty(sandbox->spec))
		sandbox->pty = take_fd(&fds.fds[READY_FIXED]);
	return 0;
}

int setup_sandbox(struct sandbox *sandbox, struct error *err) {
	if (create_init(sandbox, err) < 0)
		return -1;
	if (create_give_identity(sandbox, err) < 0 || lay_out(sandbox, err) < 0 ||
	    copy_in(sandbox, err) < 0 || create_order_build(sandbox, err) < 0 ||
	    make_network(sandbox, err) < 0)
		return prefer_init_error(sandbox, err);
	cgroup_sweep(&sandbox->cgroup); /* There is nothing else to do until init is ready. */
	if (take_entrance(sandbox, err) < 0 || take_handles(sandbox, err) < 0)
		return -1;
	return await_ready(sandbox, err);
}
