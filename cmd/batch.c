/* batch: a transport for the scheduler that answers JSON Lines requests, each from a sandbox of its
 * own. The command line is trusted, and no request can widen what it allows. */
#include <inttypes.h>
#include <sched.h>
#include <signal.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "base/io/stream.h"
#include "commands.h"
#include "config/cmdline.h"
#include "print.h"
#include "progress.h"
#include "report/result_json.h"
#include "server.h"
#include "service/batch_reader.h"

/* A job manager such as Slurm ends a job by signalling its processes one at a time, so a run can be
 * killed just before the batch is. That result must not be written, or --resume would skip the
 * request. So a killed run's result is held this long, in case the batch is signalled too. */
#define KILLED_RESULT_DELAY (200 * MILLISECOND)

struct batch {
	struct request request;
	struct scheduler scheduler;
	struct batch_reader reader;
	struct progress progress;
	uint64_t total; /* the number of requests, or 0 if it is not known */
};

static const cJSON *whole_message(cJSON *message, struct strlist *warnings) {
	(void)warnings;
	return message;
}

static void add_result(const struct request *request, const struct result *result,
                       struct buffer *answer) {
	auto_json cJSON *json = result_json(request, result);
	auto_free char *text = json_print(json, false);
	buffer_add_text(answer, text);
	buffer_add_text(answer, "\n");
}

static void answer_error(const struct batch *batch, struct queued_job *job,
                         const struct error *cause) {
	auto_request struct request request = request_copy(&batch->request);
	auto_result struct result result;
	result_start(&result);
	result.error = *cause;
	request_lock(&request);
	job_label(&request, &job->job.label);
	add_result(&request, &result, &job->answer);
	job->summary.status = STATUS_ERROR;
}

static int read_requests(void *context, struct error *err) {
	struct batch *batch = context;
	const int outcome = batch_reader_read(&batch->reader, &batch->scheduler.queue, err);
	batch->scheduler.input = batch->reader.source;
	return outcome;
}

static int finish_request(void *context, struct queued_job *job, struct error *err) {
	const struct batch *batch = context;
	const struct result_summary *summary = &job->summary;
	if (job->state == JOB_NOT_STARTED) {
		*err = *job->fault;
		return error_hint(err, "use fewer --jobs; --resume answers the rest");
	}
	if (job->state == JOB_INVALID) {
		answer_error(batch, job, job->fault);
	} else if (job->state == JOB_WORKER_DIED) {
		struct error cause;
		error_set(&cause, ERROR_HOST, "the run's supervisor died");
		error_hint(&cause,
		           "the program may have run; if the host is short of memory, use fewer --jobs");
		answer_error(batch, job, &cause);
	}
	if (job->state == JOB_WORKER_DIED || summary->status == STATUS_CANCELLED ||
	    summary->signal == SIGTERM || summary->signal == SIGKILL)
		job->held_until = clock_now() + KILLED_RESULT_DELAY;
	return pool_check_host(&batch->request, summary, err);
}

static int64_t show_progress(void *context) {
	struct batch *batch = context;
	const struct batch_reader *reader = &batch->reader;
	const struct pool *pool = &batch->scheduler.pool;
	if (pool->warm_error.code != ERROR_NONE || pool->keepers.error.code != ERROR_NONE)
		progress_clear(&batch->progress);
	server_report_warm_error(&batch->scheduler.pool);
	if (!batch->progress.is_terminal || isatty(reader->source))
		return INT64_MAX;
	if (progress_is_due(&batch->progress))
		progress_show(
			&batch->progress, batch->scheduler.answered + reader->skipped, reader->skipped,
			reader->source < 0 ? reader->accepted + reader->skipped : batch->total, "requests");
	return batch->progress.next_at;
}

static void hide_progress(void *context) {
	struct batch *batch = context;
	if (batch->progress.is_shown && isatty(STDOUT_FILENO))
		progress_clear(&batch->progress);
}

static const struct transport_ops transport = {
	.service = { .find_request = whole_message, .answer = add_result },
	.max_unsent = 64 << 10,
	/* Reading ahead lets tenants take turns; these two bound the memory that it needs. */
	.max_waiting = 1024,
	.max_waiting_bytes = 32 << 20,
	.orders_duplicates = true, /* --resume relies on it. */
	.read = read_requests,
	.finish = finish_request,
	.report = show_progress,
	.before_write = hide_progress,
};

static void summarize(const struct batch *batch, bool is_complete) {
	auto_buffer struct buffer text = { 0 };
	const char *separator = ": ";
	buffer_printf(&text, "%" PRIu64 " answered in %.1f s", batch->scheduler.answered,
	              (double)(clock_now() - batch->progress.began) / SECOND);
	for (enum status i = 1; i <= STATUS_COUNT; i++) { /* Lists STATUS_ERROR, 0, last. */
		const enum status status = i % STATUS_COUNT;
		const uint64_t count = batch->scheduler.answered_by_status[status];
		if (count == 0)
			continue;
		buffer_printf(&text, "%s%" PRIu64 " %s", separator, count, result_status_name(status));
		separator = ", ";
	}
	if (batch->request.service.resume_path)
		buffer_printf(&text, "; %" PRIu64 " had been answered before", batch->reader.skipped);
	if (batch->reader.resume.invalid_lines > 0)
		buffer_printf(&text, "; %" PRIu64 " lines of the --resume file are no results",
		              batch->reader.resume.invalid_lines);
	if (is_complete && batch->reader.shards == 1 && batch->reader.resume.unmatched > 0)
		buffer_printf(&text,
		              "; %" PRIu64 " results of the --resume file answer none of these requests",
		              batch->reader.resume.unmatched);
	if (!is_complete)
		buffer_add_text(&text, "; stopped early, and --resume answers the rest");
	print_notice(text.data);
}

static int serve(struct batch *batch) {
	struct scheduler *scheduler = &batch->scheduler;
	struct error err;
	progress_start(&batch->progress);
	batch->total = batch->progress.is_terminal ? batch_reader_count(&batch->reader) : 0;
	const int outcome = scheduler_run(scheduler, &err);
	const bool is_complete = scheduler_is_done(scheduler);
	progress_clear(&batch->progress);
	/* Runs that are stopped here get no result, so --resume runs them again. */
	scheduler_stop_jobs(scheduler);
	if (scheduler->is_output_closed)
		return EXIT_SIGNALED + SIGPIPE;
	if (scheduler->outbox.size > 0)
		stream_write_all(STDOUT_FILENO, scheduler->outbox.data + scheduler->sent,
		                 scheduler->outbox.size - scheduler->sent, 0);
	if (outcome < 0)
		print_error(&err);
	summarize(batch, is_complete);
	if (cancel_signal())
		return EXIT_SIGNALED + cancel_signal();
	return outcome < 0 ? EXIT_AGENTRUN_ERROR : EXIT_SUCCESS;
}

static size_t count_cpus(void) {
	cpu_set_t allowed;
	return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (size_t)CPU_COUNT(&allowed) : 1;
}

static int open_batch(struct batch *batch, struct error *err) {
	struct request *request = &batch->request;
	if (server_check_options(request, "language code cases stdin request-id out save result", err) <
	    0)
		return -1;
	if (request->format != FORMAT_JSON) {
		error_set(err, ERROR_USAGE, "agentrun batch prints only JSON");
		return error_hint(err, "leave -f out");
	}
	print_warnings(&request->warnings);
	request->service.jobs = request->service.jobs ?: count_cpus();
	if (scheduler_start(&batch->scheduler, request, err) < 0 ||
	    batch_reader_open(&batch->reader, request, err) < 0)
		return -1;
	batch->scheduler.input = batch->reader.source;
	batch->scheduler.max_jobs = request->service.jobs;
	return 0;
}

int command_batch(char *const *words) {
	struct batch batch = { .request = REQUEST_INIT, .reader = BATCH_READER_INIT };
	enum cmdline_action action;
	struct error err;
	int status = EXIT_AGENTRUN_ERROR;
	scheduler_init(&batch.scheduler, &transport, &batch);
	batch.request.service.name = "batch";
	const int outcome = cmdline_parse_batch(words, &batch.request, &action, &err);
	if (action != CMDLINE_RUN)
		status = action == CMDLINE_HELP ? command_help() : command_version();
	else if (outcome == 0 && open_batch(&batch, &err) == 0)
		status = serve(&batch);
	else if (cancel_signal())
		status = EXIT_SIGNALED + cancel_signal();
	else
		print_error(&err);
	scheduler_free(&batch.scheduler);
	batch_reader_close(&batch.reader);
	request_free(&batch.request);
	return status;
}
