#include "service/run.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "base/io/deferred_close.h"
#include "config/program/language.h"
#include "config/program/toolchain.h"
#include "config/workspace/git_setup.h"
#include "report/hints.h"
#include "sandbox/cgroup/cgroup_caps.h"
#include "sandbox/diagnose.h"
#include "sandbox/supervisor.h"
#include "service/copy_out.h"

/* The kernel lets init be reaped only after every other process of its namespace. */
static void reap_init(struct supervisor *run) {
	if (run->init == 0)
		return;
	(void)TEMP_FAILURE_RETRY(waitpid(run->init, NULL, 0));
	run->init = 0;
}

/* An init that has reported is the last process, and its exit can overlap the rest of the work. */
static void end_program(struct supervisor *run) {
	if (run->init == 0 || run->has_ending)
		return;
	kill(run->init, SIGKILL);
	cgroup_caps_lift_rate(&run->cgroup);
	run->ending =
		(struct ending){ .wait_status = SIGKILL, clock_now(), NOT_MEASURED, NOT_MEASURED };
	reap_init(run);
}

static void add_guests_caps(const struct guest_caps *guest, struct result *result) {
	result->hit[LIMIT_MEMORY] |= guest->memory != 0;
	result->hit[LIMIT_PIDS] |= guest->pids != 0;
	result->hit[LIMIT_DISK] |= guest->disk != 0;
	result->hit[LIMIT_INODES] |= guest->inodes != 0;
	if (guest->memory_peak > 0)
		result->usage.memory_peak = guest->memory_peak;
}

static void measure(struct supervisor *run) {
	struct usage *usage = &run->result->usage;
	const int64_t end = run->stopped_at ? MIN(run->stopped_at, run->ending.at) : run->ending.at;
	usage->wall = end - run->started_at;
	usage->max_rss = run->ending.max_rss;
	usage->cpu = MAX(usage->cpu, run->ending.cpu_time); /* A cgroup's count replaces this. */
	usage_finish(&run->sampler);
	add_guests_caps(&run->ending.guest, run->result);
}

/* Only the kernel's evidence and the supervisor's own acts count, never what the program says. */
static void judge(const struct supervisor *run) {
	struct result *result = run->result;
	const int status = run->ending.wait_status;
	const bool was_stopped = run->stopped_at && run->ending.at >= run->stopped_at;
	if (result->hit[LIMIT_MEMORY]) {
		result->status = STATUS_MEMORY_LIMIT;
	} else if (result->hit[LIMIT_CPU_TIME] && (was_stopped || status == SIGKILL)) {
		result->status = STATUS_CPU_LIMIT;
	} else if (was_stopped && run->stopped_at < result->deadline) {
		result->status = STATUS_CANCELLED;
		result->signal = cancel_signal();
	} else if (run->ending.at >= result->deadline) {
		result->status = STATUS_TIMEOUT;
		result->hit[LIMIT_TIMEOUT] = true;
	} else if (WIFSIGNALED(status)) {
		result->status = STATUS_SIGNALED;
		result->signal = WTERMSIG(status);
	} else {
		result->exit_code = WEXITSTATUS(status);
		result->status = result->exit_code == 0 ? STATUS_OK : STATUS_FAILED;
	}
}

static void judge_failure(const struct supervisor *run, struct error *err) {
	struct result *result = run->result;
	if (cgroup_killed_for_memory(&run->cgroup, &result->limits)) {
		result->status = STATUS_MEMORY_LIMIT;
		result->hit[LIMIT_MEMORY] = true;
		return;
	}
	diagnose_failure(result->failed_stage, err);
	result_fail(result, err);
}

/* A step after the program leaves its status alone. */
static void note_late_failure(struct result *result, const struct error *err) {
	if (result->error.code == ERROR_NONE)
		result->error = *err;
}

static void collect_streams(struct supervisor *run) {
	struct result *result = run->result;
	struct stream_record *records[] = { &result->out, &result->err };
	struct error err;
	result->stdin_sha256 = input_finish(&run->input);
	if (run->input.failed_for != 0) {
		errno = run->input.failed_for;
		error_errno(&err, ERROR_IO, "read standard input");
		error_hint(&err, "the program saw its input end early; use -n for no input");
		note_late_failure(result, &err);
	}
	if (run->input.found_secret) {
		error_set(&err, ERROR_USAGE, "the value of the secret %.100s is in standard input",
		          run->input.found_secret->variable);
		error_hint(&err, "the program saw its input end before it; it finds a stand-in in $%.100s",
		           run->input.found_secret->variable);
		note_late_failure(result, &err);
	}
	for (size_t i = 0; i < COUNT_OF(records); i++) {
		output_finish(&run->outputs[i], result->deadline, records[i]);
		if (run->request->format != FORMAT_RAW)
			result->hit[LIMIT_OUTPUT] |= records[i]->dropped > 0;
		if (run->outputs[i].lost_for != 0)
			result->output_lost_for = run->outputs[i].lost_for;
	}
}

static void collect_attempts(struct supervisor *run) {
	struct result *result = run->result;
	const int64_t deadline = run->stopped_at ? 0 : result->deadline;
	struct error err;
	for (size_t i = 0; i < COUNT_OF(run->offline_sockets); i++)
		offline_packets_finish(&run->offline_sockets[i], &result->egress);
	if (gateway_process_finish(&run->gateway, deadline, result, &err) < 0 && run->started_at)
		note_late_failure(result, &err);
}

static void collect_files(struct supervisor *run) {
	struct error err;
	if (run->notifier.has_broken_folder) {
		error_set(&err, ERROR_IO,
		          "the renaming of a folder broke off halfway, so the run's changes are discarded");
		error_hint(&err, "raise --disk, --inodes or --timeout, or use --workspace-mode copy");
		note_late_failure(run->result, &err);
	} else if (copy_out_changes(run->request, &run->files, run->result, &err) < 0) {
		note_late_failure(run->result, &err);
	}
}

static void add_hints(const struct request *request, struct result *result) {
	const struct buffer *errors = result->err.dropped > 0 ? &result->err.tail : &result->err.head;
	if (result->enforced.built)
		git_setup_explain(request, buffer_text(errors), &result->file_hints);
	for (size_t i = 0; i < result->file_hints.count; i++)
		strlist_add(&result->hints, result->file_hints.items[i]);
	hints_add(result);
	const char *caveat = result->enforced.built ? language_caveat(request) : NULL;
	if (caveat)
		strlist_add(&result->hints, caveat);
	char *missing = errors->size > 0 ? toolchain_hint(request, errors->data) : NULL;
	if (missing)
		strlist_adopt(&result->hints, missing);
}

void supervisor_prepare(struct supervisor *run, const struct request *request,
                        struct result *result) {
	const bool is_raw = request->format == FORMAT_RAW;
	*run = (struct supervisor){
		.request = request,
		.result = result,
		.cgroup = CGROUP_INIT,
		.sampler = { .cgroup = &run->cgroup,
		             .result = result,
		             .request = request,
		             .guests_memory = -1,
		             .scratch = -1,
		             .proc = -1 },
		.gateway = GATEWAY_PROCESS_INIT,
		.log = { .fd = -1 },
		.channel = -1,
		.user_namespace = -1,
		.mounts = -1,
		.offline_sockets = { -1, -1 },
		.notifier = { .listener = -1,
		              .denied = request->policy.filters.denied,
		              .files = &run->files,
		              .emulator.helps = request->policy.filters.helps },
		.files = RUN_FILES_INIT,
	};
	result->limits = request->limits;
	input_start(&run->input);
	output_start(&run->outputs[0], is_raw ? STDOUT_FILENO : -1, request->limits.max_output);
	output_start(&run->outputs[1], is_raw ? STDERR_FILENO : -1, request->limits.max_output);
}

void supervisor_conclude(struct supervisor *run, struct error *failure) {
	struct result *result = run->result;
	struct error err;
	notify_abandon(&run->notifier, run->has_ending);
	end_program(run);
	drop_fd(&run->channel);
	drop_fd(&run->user_namespace);
	drop_fd(&run->notifier.listener);
	drop_fd(&run->sampler.proc);
	drop_fd(&run->sampler.guests_memory);
	fd_list_close(&run->handles);
	if (run->started_at)
		measure(run);
	if (failure)
		judge_failure(run, failure);
	else
		judge(run);

	collect_attempts(run);
	collect_streams(run);
	terminal_restore(&run->terminal);
	if (run->started_at)
		collect_files(run);
	drop_fd(&run->sampler.scratch);
	copy_out_end(&run->files, result);
	add_hints(run->request, result);
	if (log_run_end(&run->log, run->request, result, &err) < 0)
		note_late_failure(result, &err);
	reap_init(run);
	cgroup_remove(&run->cgroup);
	deferred_close(&run->mounts);
}

void run_execute(const struct request *request, struct result *result) {
	struct supervisor run;
	struct error err;
	supervisor_prepare(&run, request, result);
	input_connect(&run.input, request->stdin_fd, &request->network);
	const bool ran = copy_out_begin(request, &run.files, result, &err) == 0 &&
	                 log_run_start(&run.log, request, result, &err) == 0 &&
	                 gateway_process_start(&run.gateway, request, result, &err) == 0 &&
	                 supervisor_build(&run, &err) == 0 &&
	                 supervisor_start_program(&run, NULL, &err) == 0 &&
	                 supervisor_watch(&run, &err) == 0;
	supervisor_conclude(&run, ran ? NULL : &err);
}
