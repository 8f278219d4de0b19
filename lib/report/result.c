#include "report/result.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <sys/random.h>

#include "base/cancel.h"
#include "base/clock.h"

enum { EXIT_CAPPED = 124, EXIT_NOT_EXECUTABLE = 126, EXIT_NOT_FOUND = 127 };

enum { FIRST_REALTIME_SIGNAL = 34 };

static const char *const status_names[] = {
	[STATUS_ERROR] = "error",
	[STATUS_OK] = "ok",
	[STATUS_FAILED] = "failed",
	[STATUS_SIGNALED] = "signaled",
	[STATUS_TIMEOUT] = "timeout",
	[STATUS_CPU_LIMIT] = "cpu_limit",
	[STATUS_MEMORY_LIMIT] = "memory_limit",
	[STATUS_CANCELLED] = "cancelled",
	[STATUS_EXEC_FAILED] = "exec_failed",
};

/* An id must be unique, not secret, so it never waits for entropy. */
static void make_id(struct result *result) {
	struct {
		unsigned char noise[16];
		struct timespec at;
		int64_t pid;
	} seed = { .at = result->started_at, .pid = getpid() };
	(void)!getrandom(seed.noise, sizeof seed.noise, GRND_INSECURE);
	memcpy(result->id, digest_of(&seed, sizeof seed).hex, sizeof result->id - 1);
}

void result_start(struct result *result) {
	*result = (struct result){
		.began = clock_now(),
		.changes = CHANGE_SET_INIT,
		.usage = USAGE_INIT,
	};
	clock_gettime(CLOCK_REALTIME, &result->started_at);
	make_id(result);
}

void result_take_report(struct result *result, const struct sandbox_report *report) {
	result->deadline = report->deadline;
	result->failed_stage = report->failed_stage;
	result->limits = report->limits;
	result->enforced = report->enforced;
	result->usage = report->usage;
	result->denied = report->denied;
	result->egress = report->egress;
	result->inputs = report->inputs;
	memcpy(result->methods, report->methods, sizeof result->methods);
	memcpy(result->hit, report->hit, sizeof result->hit);
	if (result->phase != PHASE_SETUP)
		result->usage.setup = report->started_at - result->began;
	if (report->unreadable > 0)
		strlist_adopt(
			&result->hints,
			xasprintf("%" PRIu64
		              " files or folders that you cannot read were left out of the sandbox.",
		              report->unreadable));
	result->left_processes = report->left_processes;
	memcpy(result->lost_file, report->lost_file, sizeof result->lost_file);
}

struct result *result_note_build(struct result *result, const struct usage *usage) {
	result->build = xrealloc(NULL, 1, sizeof *result->build);
	*result->build = (struct result){
		.status = result->status,
		.exit_code = result->exit_code,
		.signal = result->signal,
		.usage = *usage,
		.changes = CHANGE_SET_INIT,
	};
	return result->build;
}

static void subtract(int64_t *whole, int64_t part) {
	if (*whole != NOT_MEASURED && part != NOT_MEASURED)
		*whole = MAX(*whole - part, 0);
}

void result_subtract_build(struct result *result) {
	if (!result->build)
		return;
	result->build->usage.setup = result->usage.setup;
	if (result->phase != PHASE_RUN)
		return;
	subtract(&result->usage.wall, result->build->usage.wall);
	subtract(&result->usage.cpu, result->build->usage.cpu);
}

void result_fail(struct result *result, const struct error *err) {
	if (cancel_signal()) {
		result->status = STATUS_CANCELLED;
		result->signal = cancel_signal();
		return;
	}
	const bool is_exec = err->code == ERROR_NOT_FOUND || err->code == ERROR_NOT_EXECUTABLE;
	result->status = is_exec ? STATUS_EXEC_FAILED : STATUS_ERROR;
	result->error = *err;
}

int result_exit_status(const struct result *result) {
	if (result->status == STATUS_EXEC_FAILED)
		return result->error.code == ERROR_NOT_FOUND ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE;
	if (result->status == STATUS_ERROR || result->error.code != ERROR_NONE)
		return EXIT_AGENTRUN_ERROR;
	if (result->status == STATUS_OK || result->status == STATUS_FAILED)
		return result->exit_code;
	if (result->status == STATUS_SIGNALED || result->status == STATUS_CANCELLED)
		return EXIT_SIGNALED + result->signal;
	return EXIT_CAPPED;
}

const char *result_status_name(enum status status) {
	return status_names[status];
}

char *result_signal_name(const struct result *result) {
	if (result->status != STATUS_SIGNALED && result->status != STATUS_CANCELLED)
		return NULL;
	const char *known = sigabbrev_np(result->signal);
	return known ? xasprintf("SIG%s", known)
	             : xasprintf("SIGRTMIN%+d", result->signal - FIRST_REALTIME_SIGNAL);
}

void result_free(struct result *result) {
	buffer_free(&result->out.head);
	buffer_free(&result->out.tail);
	buffer_free(&result->err.head);
	buffer_free(&result->err.tail);
	for (size_t i = 0; i < result->denied.count; i++)
		free(result->denied.items[i].what);
	free(result->denied.items);
	strlist_free(&result->inputs.paths);
	strlist_free(&result->inputs.hashes);
	egress_log_free(result->egress);
	changes_free(&result->changes);
	strlist_free(&result->hints);
	strlist_free(&result->session.conflicts);
	strlist_free(&result->session.images);
	strlist_free(&result->file_hints);
	buffer_free(&result->cases.json);
	strlist_free(&result->cases.failures);
	if (result->build)
		result_free(result->build);
	free(result->build);
}
