#include "service/warm.h"

#include <sys/stat.h>

#include "backend/backend.h"
#include "base/cancel.h"
#include "base/clock.h"
#include "base/path.h"
#include "base/text/text.h"
#include "config/settings.h"
#include "init/mount/procfs_view.h"
#include "init/mount/scratch.h"
#include "sandbox/cgroup/cgroup_caps.h"
#include "sandbox/diagnose.h"
#include "sandbox/files/copy_in.h"
#include "sandbox/files/mount_sources.h"
#include "sandbox/supervisor.h"
#include "sandbox/usage/processes.h"
#include "service/copy_out.h"
#include "spec/command.h"

#define SHELF_LIFE (600 * SECOND) /* What it has imported may since have been upgraded. */
enum { PRELOAD_TIMEOUT_MS = 120000, RECHECK_MS = 1000 };

struct warm {
	struct request plan; /* what the sandbox was built for */
	struct result result;
	struct supervisor run;
	struct processes_memory preload;
	struct digest mounts;
};

static bool is_mounted(const struct grant *grant) {
	return grant->kind != GRANT_WORKSPACE && grant->kind != GRANT_INPUT;
}

static bool refuse(const char *cause, const char *fix, struct error *why_not) {
	error_set(why_not, ERROR_USAGE, "a sandbox cannot be started ahead %s", cause);
	error_hint(why_not, "%s", fix);
	return false;
}

static bool has_path_in_workspace(const struct request *request) {
	auto_strlist struct strlist folders = { 0 };
	strlist_split(&folders, request_variable(request, "PATH"), ":");
	for (size_t i = 0; i < folders.count; i++)
		if (path_is_within(request->workdir, folders.items[i]))
			return true;
	return false;
}

/* The working directory must be as it is when the request comes, so it is copied in then. */
bool warm_is_possible(const struct request *trial, struct error *why_not) {
	if (trial->network_options.minted.count > 0)
		return refuse("with --secret-cmd, whose command is told of the request", "use --secret",
		              why_not);
	if (request_preloads(trial) && has_path_in_workspace(trial))
		return refuse("to preload from a Python in the workspace", "keep the venv outside it",
		              why_not);
	for (size_t i = 0; i < trial->grants.count; i++) {
		const struct grant *grant = &trial->grants.items[i];
		if (grant->kind == GRANT_GIT ||
		    (is_mounted(grant) && path_is_within(trial->workdir, grant->target)))
			return refuse("with a git worktree, or a mount in the working directory",
			              "use --in, or give --ro a place under /mnt", why_not);
		if (is_mounted(grant) && grant->masks.count > 0)
			return refuse("with a mount that has agentrun's own state folder in it",
			              "mount a smaller folder, or set XDG_STATE_HOME", why_not);
		if (grant->kind == GRANT_WORKSPACE && !mount_sources_would_copy(trial, grant))
			return refuse("on a workspace that comes through an overlay, as a large one does",
			              "--workspace-mode copy has it copied for each request", why_not);
	}
	return true;
}

/* Changes if a name now leads to another file than the one that is mounted. */
static struct digest identify_mounts(const struct grants *grants) {
	auto_buffer struct buffer text = { 0 };
	for (size_t i = 0; i < grants->count; i++) {
		struct stat info = { 0 };
		if (is_mounted(&grants->items[i]))
			stat(grants->items[i].source, &info);
		buffer_printf(&text, "%ju %ju %jd %ld\n", (uintmax_t)info.st_dev, (uintmax_t)info.st_ino,
		              (intmax_t)info.st_ctim.tv_sec, info.st_ctim.tv_nsec);
	}
	return digest_of(text.data, text.size);
}

static char *last_line(const struct capture *capture) {
	const char *text = buffer_text(capture->ring.size > 0 ? &capture->ring : &capture->head);
	auto_strlist struct strlist lines = { 0 };
	strlist_split(&lines, text, "\n");
	return xstrdup(lines.count > 0 ? lines.items[lines.count - 1] : "");
}

static int check_preload(struct warm *warm, struct error *err) {
	struct supervisor *run = &warm->run;
	output_move(&run->outputs[0]);
	output_move(&run->outputs[1]);
	const struct capture *out = &run->outputs[0].capture, *errors = &run->outputs[1].capture;
	auto_free char *said = last_line(errors->bytes > 0 ? errors : out);
	if (run->is_preloaded && !run->stopped_at && out->bytes + errors->bytes == 0)
		return processes_memory(run->sampler.proc, run->sampler.device, false, &warm->preload, err);
	if (run->is_preloaded && !run->stopped_at) {
		error_set(err, ERROR_USAGE, "--preload printed what a cold run might not: %.300s", said);
		return error_hint(err,
		                  "leave that module out, or quiet it, as with -e PYTHONWARNINGS=ignore");
	}
	if (cgroup_killed_for_memory(&run->cgroup, &warm->plan.limits) ||
	    warm->result.hit[LIMIT_MEMORY]) {
		error_set(err, ERROR_USAGE, "--preload needs more memory than the cap");
		return error_hint(err, "raise --memory");
	}
	error_set(err, ERROR_USAGE, "--preload failed: %.400s",
	          *said ? said : "Python did not get through it in 2 minutes, or ignores PYTHONPATH");
	return error_hint(err,
	                  "name modules that the sandbox's Python has; --tool python3 brings your own");
}

static int build(struct warm *warm, struct error *err) {
	struct supervisor *run = &warm->run;
	if (gateway_process_start(&run->gateway, &warm->plan, &warm->result, err) < 0 ||
	    supervisor_build(run, err) < 0)
		return -1;
	if (!request_preloads(&warm->plan))
		return 0;
	if (supervisor_start_program(run, NULL, err) < 0 || supervisor_watch(run, err) < 0)
		return -1;
	return check_preload(warm, err);
}

struct warm *warm_up(const struct request *original, struct error *err) {
	struct warm *warm = xrealloc(NULL, 1, sizeof *warm);
	struct request *plan = &warm->plan;
	*warm = (struct warm){ .plan = request_copy(original) };
	result_start(&warm->result);
	const int outcome = settings_for_trial(plan, err);
	plan->is_warm = true;
	plan->workspace_mode = WORKSPACE_COPY;
	plan->limits.timeout_ms = PRELOAD_TIMEOUT_MS;
	plan->limits.cpu_time_ms = 0;
	warm->mounts = identify_mounts(&plan->grants);
	supervisor_prepare(&warm->run, plan, &warm->result);
	if (outcome == 0 && build(warm, err) == 0)
		return warm;
	diagnose_failure(warm->result.failed_stage, err);
	warm_discard(warm);
	return NULL;
}

bool warm_await(const struct warm *warm, int fd) {
	struct pollfd slots[] = { { fd, POLLIN, 0 }, { warm->run.channel, POLLIN, 0 } };
	while (poll(slots, COUNT_OF(slots), RECHECK_MS) <= 0)
		if (cancel_signal() || clock_now() > warm->result.began + SHELF_LIFE)
			return false;
	return slots[0].revents == POLLIN && slots[1].revents == 0 && !cancel_signal() &&
	       text_equal(identify_mounts(&warm->plan.grants).hex, warm->mounts.hex);
}

void warm_lend_stand_ins(const struct warm *warm, struct request *request) {
	request->network.twin = &warm->plan.network;
}

static bool has_same_grants(const struct grants *a, const struct grants *b) {
	for (size_t i = 0; i < a->count && a->count == b->count; i++)
		if (a->items[i].kind != b->items[i].kind ||
		    !text_equal(a->items[i].source, b->items[i].source) ||
		    !text_equal(a->items[i].target, b->items[i].target))
			return false;
	return a->count == b->count;
}

/* The preload counts toward the caps, so it must leave most of a lower one. */
static bool can_take_caps(const struct warm *warm, const struct limits *wanted) {
	const struct limits *built = &warm->plan.limits;
	if (warm->plan.runtime && (wanted->memory != built->memory || wanted->pids != built->pids ||
	                           wanted->disk != built->disk || wanted->inodes != built->inodes))
		return false;
	return wanted->millicpus == built->millicpus && wanted->net_rate == built->net_rate &&
	       wanted->net_max == built->net_max &&
	       (wanted->memory == built->memory ||
	        wanted->memory >= 2 * (uint64_t)warm->preload.private_bytes + (16 << 20)) &&
	       (wanted->pids == built->pids || wanted->pids >= 2 * (uint64_t)warm->preload.tasks);
}

bool warm_suits(const struct warm *warm, const struct request *request) {
	const struct request *plan = &warm->plan;
	struct error why_not;
	if (request_preloads(plan) &&
	    !(strlist_equal(&plan->argv, &request->argv) && strlist_equal(&plan->env, &request->env) &&
	      request->source.language && request->compile.count == 0))
		return false;
	return can_take_caps(warm, &request->limits) &&
	       has_same_grants(&plan->grants, &request->grants) && warm_is_possible(request, &why_not);
}

static int fit_caps(struct supervisor *run, struct error *err) {
	const int *handles = run->handles.fds;
	const struct limits *limits = &run->result->limits;
	const struct limits outer = isolation_outer_limits(run->request, *limits);
	if (scratch_cap(handles[HANDLE_SCRATCH_CONTROL], run->sampler.scratch, limits, err) < 0 ||
	    cgroup_caps_set(&run->cgroup, &outer, err) < 0)
		return -1;
	return procfs_view_revise(limits, handles[HANDLE_COVERS], err);
}

static int move_in(struct supervisor *run, struct error *err) {
	const struct request *request = run->request;
	const struct host_identity *identity = &run->notifier.emulator.identity;
	const int *handles = run->handles.fds;
	if (scratch_lift_caps(handles[HANDLE_SCRATCH_CONTROL], err) < 0 ||
	    copy_in_grants(handles[HANDLE_SCRATCH], request, identity, &run->files, run->result, err) <
	        0 ||
	    copy_in_code(handles[HANDLE_ROOT], request, identity, err) < 0 || fit_caps(run, err) < 0)
		return -1;
	fd_list_close(&run->handles);
	auto_fd_list struct fd_list orders = { { orders_write(request, err) }, 1 };
	return orders.fds[0] < 0 ? -1 : supervisor_start_program(run, &orders, err);
}

/* What the preload did stays in the record; what it used does not. */
static void adopt(struct warm *warm, const struct request *request, const struct result *fresh) {
	struct supervisor *run = &warm->run;
	struct result *result = &warm->result;
	const uint64_t fitted_cpus = result->limits.millicpus;
	result->is_warm = true;
	result->began = fresh->began;
	result->started_at = fresh->started_at;
	result->usage = fresh->usage;
	result->phase = PHASE_SETUP;
	result->limits = request->limits;
	result->limits.millicpus = fitted_cpus;
	run->request = request;
	run->started_at = 0;
	input_connect(&run->input, request->stdin_fd, &request->network);
	for (size_t i = 0; i < COUNT_OF(run->outputs); i++)
		capture_start(&run->outputs[i].capture, request->limits.max_output);
}

void warm_execute(struct warm *warm, const struct request *request, struct result *result) {
	struct supervisor *run = &warm->run;
	struct error err;
	adopt(warm, request, result);
	const bool ran = copy_out_begin(request, &run->files, run->result, &err) == 0 &&
	                 log_run_start(&run->log, request, run->result, &err) == 0 &&
	                 move_in(run, &err) == 0 && supervisor_watch(run, &err) == 0;
	supervisor_conclude(run, ran ? NULL : &err);
	*result = warm->result;
	request_free(&warm->plan);
	free(warm);
}

void warm_discard(struct warm *warm) {
	struct error unused = { .code = ERROR_HOST };
	warm->run.started_at = 0; /* It has no files to deliver. */
	supervisor_conclude(&warm->run, &unused);
	result_free(&warm->result);
	request_free(&warm->plan);
	free(warm);
}
