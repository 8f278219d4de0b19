#include "service/session/command.h"

#include <string.h>
#include <sys/param.h>

#include "audit/log_run.h"
#include "base/clock.h"
#include "base/io/beneath.h"
#include "base/io/remove.h"
#include "base/text/text.h"
#include "config/spec.h"
#include "config/workspace/protected_paths.h"
#include "sandbox/job.h"
#include "sandbox/serve.h"
#include "service/copy_out.h"
#include "service/run.h"
#include "service/session/repl.h"
#include "service/session/worker.h"

static const char *keep(struct request *request, char *text) {
	strlist_adopt(&request->owned, text);
	return text;
}

/* The folder's name cannot be guessed, so no earlier command can have put anything there. */
void session_command_begin(struct session *session, struct result *result) {
	struct request *request = &session->request;
	request->session.folder = keep(request, xasprintf("/run/code-%.12s", result->id));
	result->session = (struct session_result){ .name = session->store->name,
		                                       .id = session->definition.id,
		                                       .command = session->commands,
		                                       .restarted = session->is_restarted };
}

void session_command_follow_caller(struct session *session) {
	struct request *request = &session->request;
	auto_free char *here = request->workspace ? realpath(".", NULL) : NULL;
	if (!here || !path_is_within(request->workdir, here))
		return;
	struct stat info;
	/* The session may have removed or masked the caller's folder. */
	while (!text_equal(here, request->workdir) &&
	       (worktree_stat(&session->files.copy, path_beneath(request->workdir, here), &info) < 0 ||
	        !S_ISDIR(info.st_mode)))
		*strrchr(here, '/') = '\0';
	request->cwd = keep(request, xstrdup(here));
}

int session_command_prepare(struct session *session, struct error *err) {
	struct request *request = &session->request;
	request->file = session_worker_path(request, request->file);
	request->stdin_path = session_worker_path(request, request->stdin_path);
	if (request->given_count > 0) {
		error_set(err, ERROR_USAGE, "a command in a session takes no \"files\"");
		return error_hint(err, "write them first; they last from one command to the next");
	}
	if (request_prepare_command(request, err) < 0)
		return -1;
	return request->session.repl ? repl_prepare(request, err) : 0;
}

static bool needs_folder(const struct request *request) {
	return request->source.place == SOURCE_APART || request->compile.count > 0;
}

static int put_code(const struct request *request, const struct sandbox_job *job,
                    struct error *err) {
	const struct given_file code = { request->source.name, request->source.text, false };
	return needs_folder(request)
	           ? job_put(job, request->session.folder,
	                     request->source.place == SOURCE_APART ? &code : NULL, err)
	           : 0;
}

static int run_one(const struct request *request, struct sandbox_job *job,
                   const struct command *command, enum phase phase, struct result *result,
                   struct error *err) {
	struct command_result ended;
	result->phase = phase;
	result->enforced.built = true;
	if (job_run(job, command, &ended, err) < 0)
		return err->code == ERROR_NOT_FOUND
		           ? spec_explain_missing(request, command->argv.items[0], err)
		           : -1;
	result->status = ended.status;
	result->exit_code = ended.exit_code;
	result->signal = ended.signal;
	return 0;
}

/* The compiler and the program share the timeout and the CPU time. */
static int run_commands(const struct request *request, struct sandbox_job *job,
                        struct result *result, struct error *err) {
	const struct command compiler = spec_compile_command(request);
	struct command program = spec_run_command(request);
	result->usage.setup = clock_now() - result->began;
	result->deadline = program.timeout == INT64_MAX ? INT64_MAX : clock_now() + program.timeout;
	if (compiler.argv.count > 0) {
		if (run_one(request, job, &compiler, PHASE_COMPILE, result, err) < 0)
			return -1;
		run_note_build(job->stdio, &job->usage, result->deadline, result);
		if (result->status != STATUS_OK)
			return 0;
		job->usage.max_rss = NOT_MEASURED;
		if (program.timeout != INT64_MAX)
			program.timeout = MAX(result->deadline - clock_now(), 0);
		if (job->cpu_time_ms > 0)
			job->cpu_time_ms -= MIN((uint64_t)(job->usage.cpu / MILLISECOND), job->cpu_time_ms - 1);
	}
	return run_one(request, job, &program, PHASE_RUN, result, err);
}

static void remove_folder(const struct session *session) {
	const char *name;
	auto_close int parent = beneath_open_parent(serve_root(session->sandbox),
	                                            session->request.session.folder + 1, &name);
	remove_tree(parent, name); /* What is left is in the capped scratch space. */
}

static void take_answer(const struct session *session, struct answer *answer,
                        struct result *result) {
	const bool has_failed = result->status == STATUS_FAILED || result->status == STATUS_SIGNALED;
	for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
		result->hit[limit] |= answer->report.hit[limit];
	/* The kernel does not say whose process it killed, so a command that failed meanwhile is
	 * blamed. */
	if (answer->memory_kills > session->memory_kills && has_failed)
		result->status = STATUS_MEMORY_LIMIT;
	result->hit[LIMIT_MEMORY] |= result->status == STATUS_MEMORY_LIMIT;
	result->hit[LIMIT_TIMEOUT] = result->status == STATUS_TIMEOUT;
	result->hit[LIMIT_CPU_TIME] = result->status == STATUS_CPU_LIMIT;
	result->denied = answer->report.denied;
	result->egress = answer->report.egress;
	result->changes = answer->changes;
	result->session.conflicts = answer->conflicts;
	result->is_applied = answer->is_applied;
	result->has_undo_record = answer->has_undo_record;
	for (size_t i = 0; i < answer->hints.count; i++)
		strlist_add(&result->file_hints, answer->hints.items[i]);
	strlist_free(&answer->hints);
	if (answer->error.code != ERROR_NONE)
		run_note_late_failure(result, &answer->error);
	if (session->request.inline_bytes > 0) {
		session_attach_source(session, &result->changes);
		/* A file that a background process is still writing is left out. */
		copy_out_inline(&session->request, &result->changes, &(struct error){ 0 });
	}
}

static void collect_changes(struct session *session, const struct sandbox_job *job,
                            struct result *result) {
	struct request *request = &session->request;
	auto_order struct order order = { ORDER_FINISH, .is_stuck = job->is_stuck };
	struct answer answer = ANSWER_INIT;
	if (request->applies) {
		const size_t known = request->guarded.count;
		protected_paths_outputs(request);
		for (size_t i = known; i < request->guarded.count; i++)
			strlist_add(&order.guarded, request->guarded.items[i]);
	}
	strlist_add(&order.label, result->id);
	strlist_adopt(&order.label, request->source.language && !request->file
	                                ? xcheck(strndup(buffer_text(&request->source.text), 1000))
	                                : strlist_join(&request->argv, " "));
	session_ask(session, &order, &answer);
	take_answer(session, &answer, result);
}

static void describe_sandbox(const struct session *session, struct result *result) {
	const struct sandbox_report *report = sandbox_peek(session->sandbox);
	result->limits = session->request.limits;
	result->limits.millicpus = report->limits.millicpus;
	result->enforced = report->enforced;
	result->enforced.built = false;
	memcpy(result->methods, report->methods, sizeof result->methods);
	if (result->session.command == 1) /* The --in files are the session's own from then on. */
		result->inputs = report->inputs;
	if (result->session.restarted)
		strlist_add(
			&result->file_hints,
			"The session was started again: its files are kept, but its processes are gone.");
}

void session_command_execute(struct session *session, struct result *result) {
	struct request *request = &session->request;
	struct run_log log = { .fd = -1 };
	struct stdio stdio;
	struct sandbox_job job = {
		.sandbox = session->sandbox,
		.supervisor = session->supervisor,
		.stdio = &stdio,
		.tag = request->session.repl ? repl_tag(request) : session->commands,
		.cpu_time_ms = request->limits.cpu_time_ms,
		.max_file_bytes = disk_file_limit(&session->disk),
		.channel = -1,
		.usage = USAGE_INIT,
	};
	struct error err;
	describe_sandbox(session, result);
	stdio_start(&stdio, request->format == FORMAT_RAW, request->limits.max_output);
	input_connect(&stdio.input, request->stdin_fd, &request->network);
	if (request->session.repl)
		repl_begin(session, result);
	if (log_run_start(&log, request, result, &err) < 0 || put_code(request, &job, &err) < 0 ||
	    run_commands(request, &job, result, &err) < 0)
		result_fail(result, &err);
	job.usage.setup = result->usage.setup;
	result->usage = job.usage;
	result_subtract_build(result);
	memcpy(result->hit, job.hit, sizeof result->hit);
	job_release_streams(&job, result->deadline);
	run_collect_streams(request, &stdio, result);
	if (request->session.repl)
		repl_finish(session, job.was_killed, result);
	if (needs_folder(request))
		remove_folder(session);
	if (result->phase != PHASE_SETUP)
		collect_changes(session, &job, result);
	run_add_hints(request, result);
	if (log_run_end(&log, request, result, &err) < 0)
		run_note_late_failure(result, &err);
}
