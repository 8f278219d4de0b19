#include "service/run.h"

#include <errno.h>
#include <sys/param.h>

#include "audit/log_run.h"
#include "base/clock.h"
#include "config/hidden_config.h"
#include "config/program/language.h"
#include "config/program/toolchain.h"
#include "config/spec.h"
#include "config/workspace/git_setup.h"
#include "report/hints.h"
#include "sandbox/diagnose.h"
#include "service/cases.h"
#include "service/copy_out.h"
#include "spec/layout.h"

struct run {
	const struct request *request;
	struct result *result;
	struct sandbox_spec spec;
	struct sandbox *sandbox; /* NULL if the run failed before it needed one */
	struct stdio *stdio;
	struct worktree host;
	struct run_log log;
	const struct run_part *part; /* NULL for a whole run */
	bool is_preloaded;           /* the interpreter has started already, and is stopped */
};

static int put_code(const struct run *run, struct error *err) {
	const struct source *source = &run->request->source;
	if (run->part && run->part->program->data) {
		char path[] = LAYOUT_COMPILED_PROGRAM;
		if (sandbox_put(run->sandbox, &(struct given_file){ path, *run->part->program, true },
		                err) < 0)
			return -1;
	}
	if (source->place == SOURCE_NOWHERE || source->place == SOURCE_IN_PLACE)
		return 0;
	return sandbox_put(run->sandbox, &(struct given_file){ source->name, source->text, false },
	                   err);
}

static int run_command(const struct run *run, const struct command *command, enum phase phase,
                       struct error *err) {
	struct result *result = run->result;
	struct command_result ended;
	if ((run->is_preloaded ? sandbox_continue(run->sandbox, command, err)
	                       : sandbox_exec(run->sandbox, command, run->stdio, err)) < 0)
		return -1;
	/* If the compiler used up the time, the program is never started. */
	if (result->phase == PHASE_SETUP || command->timeout > 0)
		result->phase = phase;
	if (sandbox_wait(run->sandbox, &ended, err) < 0)
		return err->code == ERROR_NOT_FOUND
		           ? spec_explain_missing(run->request, command->argv.items[0], err)
		           : -1;
	result->status = ended.status;
	result->exit_code = ended.exit_code;
	result->signal = ended.signal;
	return 0;
}

void run_note_build(struct stdio *stdio, const struct usage *usage, int64_t deadline,
                    struct result *result) {
	struct result *build = result_note_build(result, usage);
	output_snapshot(&stdio->outputs[0], deadline, &build->out);
	output_snapshot(&stdio->outputs[1], deadline, &build->err);
}

/* A language's "compile" may be only a check, which leaves no program. */
static int take_program(const struct run *run, struct error *err) {
	if (sandbox_get(run->sandbox, LAYOUT_COMPILED_PROGRAM, run->part->program, err) == 0)
		return 0;
	return err->errnum == ENOENT && !strlist_has(&run->request->argv, LAYOUT_COMPILED_PROGRAM) ? 0
	                                                                                           : -1;
}

/* The compiler and the program share the timeout. */
static int run_commands(const struct run *run, struct error *err) {
	const struct sandbox_report *report = sandbox_peek(run->sandbox);
	const struct command compiler = spec_compile_command(run->request);
	struct command program = spec_run_command(run->request);
	if (compiler.argv.count > 0 && (!run->part || run->part->is_build)) {
		if (run_command(run, &compiler, PHASE_COMPILE, err) < 0)
			return -1;
		run_note_build(run->stdio, &report->usage, report->deadline, run->result);
		if (run->result->status != STATUS_OK)
			return 0;
		if (run->part)
			return take_program(run, err);
		sandbox_restart_peaks(run->sandbox);
		if (program.timeout != INT64_MAX)
			program.timeout = MAX(report->deadline - clock_now(), 0);
	}
	return run_command(run, &program, PHASE_RUN, err);
}

/* A step that fails after the program has ended does not change the program's status. */
void run_note_late_failure(struct result *result, const struct error *err) {
	if (result->error.code == ERROR_NONE)
		result->error = *err;
}

static void note_failure(const struct run *run, struct error *err) {
	struct result *result = run->result;
	if (run->sandbox && sandbox_ran_out_of_memory(run->sandbox)) {
		result->status = STATUS_MEMORY_LIMIT;
		result->hit[LIMIT_MEMORY] = true;
		return;
	}
	diagnose_failure(result->failed_stage, err);
	result_fail(result, err);
}

void run_collect_streams(const struct request *request, struct stdio *stdio,
                         struct result *result) {
	const struct input *input = &stdio->input;
	struct error err;
	result->stdin_sha256 = stdio_finish(stdio, result->deadline, &result->out, &result->err);
	if (request->format != FORMAT_RAW)
		result->hit[LIMIT_OUTPUT] = result->out.dropped + result->err.dropped > 0;
	result->output_lost_for = stdio->outputs[1].lost_for ?: stdio->outputs[0].lost_for;
	if (input->failed_for != 0) {
		errno = input->failed_for;
		error_errno(&err, ERROR_IO, "read standard input");
		error_hint(&err, "the program saw its input end early; use -n for no input");
		run_note_late_failure(result, &err);
	}
	if (input->found_secret) {
		error_set(&err, ERROR_USAGE, "the value of the secret %.100s is in standard input",
		          input->found_secret->variable);
		error_hint(&err, "the program saw its input end before it; it finds a stand-in in $%.100s",
		           input->found_secret->variable);
		run_note_late_failure(result, &err);
	}
}

void run_add_hints(const struct request *request, struct result *result) {
	const struct buffer *errors = result->err.dropped > 0 ? &result->err.tail : &result->err.head;
	for (size_t i = 0; i < request->warnings.count; i++)
		strlist_add(&result->file_hints, request->warnings.items[i]);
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
	char *hidden =
		result->status == STATUS_FAILED ? hidden_config_hint(request, buffer_text(errors)) : NULL;
	if (hidden)
		strlist_adopt(&result->hints, hidden);
}

/* `failure` is NULL if the commands ran to their end. */
static void finish(struct run *run, struct error *failure) {
	struct result *result = run->result;
	struct sandbox_report report = { .limits = run->request->limits, .usage = USAGE_INIT };
	struct error err;
	const bool lost_gateway = run->sandbox && sandbox_stop(run->sandbox, &report, &err) < 0;
	const bool has_run = result->phase != PHASE_SETUP;
	if (!has_run) /* A preload may have run, but the request did not. */
		report.usage = USAGE_INIT;
	result_take_report(result, &report);
	result_subtract_build(result);
	if (failure)
		note_failure(run, failure);
	if (lost_gateway && has_run)
		run_note_late_failure(result, &err);
	run_collect_streams(run->request, run->stdio, result);
}

static void deliver(struct run *run) {
	struct result *result = run->result;
	struct error err;
	if (result->phase != PHASE_SETUP &&
	    copy_out_changes(run->request, run->sandbox, &run->host, result, &err) < 0)
		run_note_late_failure(result, &err);
	worktree_close(&result->changes.source);
	worktree_close(&run->host);
	run_add_hints(run->request, result);
	if (log_run_end(&run->log, run->request, result, &err) < 0)
		run_note_late_failure(result, &err);
}

static struct run begin(struct stdio *stdio, const struct request *request, struct result *result) {
	struct run run = {
		.request = request,
		.result = result,
		.spec = spec_from_request(request, result->id),
		.stdio = stdio,
		.host = WORKTREE_INIT,
		.log = { .fd = -1 },
		.is_preloaded = request->template != NULL,
	};
	result->limits = request->limits;
	run.spec.files_as_of = result->started_at;
	input_connect(&stdio->input, request->stdin_fd, &request->network);
	return run;
}

static int run_in_new_sandbox(struct run *run, struct error *err) {
	if (sandbox_create(&run->spec, &run->sandbox, err) < 0 || put_code(run, err) < 0 ||
	    (run->spec.template && sandbox_fork(run->sandbox, run->stdio, err) < 0))
		return -1;
	return run_commands(run, err);
}

static int run_in_prestarted(struct run *run, struct error *err) {
	run->is_preloaded = request_preloads(run->request);
	if (sandbox_claim(run->sandbox, &run->spec, err) < 0 || put_code(run, err) < 0)
		return -1;
	return run_commands(run, err);
}

struct sandbox *run_execute_in(struct sandbox *prestarted, struct stdio *stdio,
                               const struct request *request, struct result *result) {
	struct run run = begin(stdio, request, result);
	struct error err;
	run.sandbox = prestarted;
	const bool ran =
		copy_out_begin(request, &run.host, &run.spec.files_as_of, &result->file_hints, &err) == 0 &&
		log_run_start(&run.log, request, result, &err) == 0 &&
		(prestarted ? run_in_prestarted : run_in_new_sandbox)(&run, &err) == 0;
	finish(&run, ran ? NULL : &err);
	deliver(&run);
	spec_free(&run.spec);
	return run.sandbox;
}

void run_execute_part(const struct run_part *part, const struct request *request,
                      struct result *result) {
	struct run run = begin(part->stdio, request, result);
	struct error err;
	run.part = part;
	finish(&run, run_in_new_sandbox(&run, &err) == 0 ? NULL : &err);
	sandbox_destroy(run.sandbox);
	spec_free(&run.spec);
}

struct sandbox *run_execute_cold(const struct request *request, struct result *result) {
	struct stdio stdio;
	if (request->cases.count > 0) {
		cases_execute(request, result);
		return NULL;
	}
	stdio_start(&stdio, request->format == FORMAT_RAW, request->limits.max_output);
	return run_execute_in(NULL, &stdio, request, result);
}

void run_execute(const struct request *request, struct result *result) {
	sandbox_destroy(run_execute_cold(request, result));
}
