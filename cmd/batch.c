/* batch: answers JSON Lines requests, each from a sandbox of its own. One poll loop; each request
 * runs in a worker. The command line is trusted, and locks every request. */
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <string.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "base/io/stream.h"
#include "base/text/text.h"
#include "commands.h"
#include "config/cmdline.h"
#include "print.h"
#include "progress.h"
#include "report/result_json.h"
#include "server.h"
#include "service/batch_reader.h"

enum { BACKLOG_MAX = 64 << 10 }; /* With more than this unread, no request is read or started. */
enum { POLL_INPUT, POLL_OUTPUT, POLL_WORKERS };
/* A scheduler that ends a job signals its processes one by one, and what that does to a run is no
 * answer. So such an ending waits this long, to see whether the batch is next. */
#define SIGNAL_DOUBT (200 * MILLISECOND)

struct slot {
	struct queued_job *queued; /* NULL if it is free */
	struct worker worker;      /* none once there is an answer */
	struct buffer answer;
	enum status status;
	int64_t doubted_until; /* or 0 */
};

struct batch {
	struct request request;
	struct pool pool;
	struct batch_reader reader;
	struct queue queue;
	struct slot *slots;
	size_t slot_count, seated;
	struct pollfd *polled;
	struct outbox out;
	struct progress progress;
	uint64_t total, answered, by_status[STATUS_COUNT];
};

static const cJSON *whole_message(const cJSON *message) {
	return message;
}

static void add_result(const struct request *request, const struct result *result,
                       struct buffer *answer) {
	auto_json cJSON *json = result_json(request, result);
	auto_free char *text = json_print(json, false);
	buffer_add_text(answer, text);
	buffer_add_text(answer, "\n");
}

static void refuse(const struct batch *batch, struct slot *slot, const struct error *cause) {
	auto_request struct request request = request_copy(&batch->request);
	auto_result struct result result;
	result_start(&result);
	result.error = *cause;
	request_lock(&request);
	job_label(&request, &slot->queued->job.label);
	add_result(&request, &result, &slot->answer);
	slot->status = STATUS_ERROR;
}

static int start_requests(struct batch *batch, struct error *err) {
	for (struct slot *slot = batch->slots; slot < batch->slots + batch->slot_count; slot++) {
		if (slot->queued || !(slot->queued = queue_take(&batch->queue)))
			continue;
		batch->seated++;
		if (slot->queued->fault) {
			refuse(batch, slot, slot->queued->fault);
		} else if (pool_assign(&batch->pool, &slot->queued->job, &slot->worker, err) < 0) {
			slot->doubted_until = INT64_MAX;
			return error_hint(err, "use fewer --jobs; --resume answers the rest");
		}
		buffer_free(&slot->queued->job.message);
	}
	return 0;
}

static int finish_request(const struct batch *batch, struct slot *slot, struct error *err) {
	struct result_summary summary = { .signal = SIGKILL };
	struct error cause;
	if (pool_finish_worker(&slot->worker, &summary, &slot->answer)) {
		slot->status = summary.status;
	} else {
		error_set(&cause, ERROR_HOST, "the run's supervisor died");
		error_hint(&cause,
		           "the program may have run; if the host is short of memory, use fewer --jobs");
		refuse(batch, slot, &cause);
	}
	if (summary.status == STATUS_CANCELLED || summary.signal == SIGTERM ||
	    summary.signal == SIGKILL)
		slot->doubted_until = clock_now() + SIGNAL_DOUBT;
	if (pool_check_host(&batch->request, &summary, err) == 0)
		return 0;
	slot->doubted_until = INT64_MAX;
	return -1;
}

/* --resume counts on their order. */
static bool has_earlier_twin(const struct batch *batch, const struct queued_job *queued) {
	for (size_t i = 0; i < batch->slot_count; i++) {
		const struct queued_job *other = batch->slots[i].queued;
		if (other && other->line < queued->line && other->tenant == queued->tenant &&
		    text_equal(other->job.label.request_id, queued->job.label.request_id))
			return true;
	}
	return false;
}

static void vacate(struct batch *batch, struct slot *slot) {
	queue_release(&batch->queue, slot->queued);
	buffer_free(&slot->answer);
	*slot = (struct slot){ 0 };
	batch->seated--;
}

/* Those that are in doubt until after `now` stay. */
static void post_answers(struct batch *batch, int64_t now) {
	for (size_t before = 0; before != batch->seated;) {
		before = batch->seated;
		for (struct slot *slot = batch->slots; slot < batch->slots + batch->slot_count; slot++) {
			if (!slot->queued || slot->worker.pid || slot->doubted_until > now ||
			    has_earlier_twin(batch, slot->queued))
				continue;
			buffer_add(&batch->out.bytes, slot->answer.data, slot->answer.size);
			batch->answered++;
			batch->by_status[slot->status]++;
			vacate(batch, slot);
		}
	}
}

static void show_progress(struct batch *batch) {
	const struct batch_reader *reader = &batch->reader;
	if (batch->pool.trouble.code != ERROR_NONE)
		progress_clear(&batch->progress);
	server_report_trouble(&batch->pool);
	if (progress_is_due(&batch->progress) && !isatty(reader->source))
		progress_show(&batch->progress, batch->answered + reader->skipped, reader->skipped,
		              reader->source < 0 ? reader->accepted + reader->skipped : batch->total,
		              "requests");
}

static bool has_room(const struct batch *batch) {
	return batch->out.bytes.size - batch->out.sent < BACKLOG_MAX;
}

static int wait_for_events(const struct batch *batch, struct error *err) {
	struct pollfd *polled = batch->polled;
	const bool is_hungry = has_room(batch) && batch_reader_is_hungry(&batch->reader, &batch->queue);
	polled[POLL_INPUT] = (struct pollfd){ is_hungry ? batch->reader.source : -1, POLLIN, 0 };
	polled[POLL_OUTPUT] = server_output_interest(&batch->out);
	for (size_t i = 0; i < batch->slot_count; i++) {
		const struct worker *worker = &batch->slots[i].worker;
		polled[POLL_WORKERS + i] = (struct pollfd){ worker->pid ? worker->socket : -1, POLLIN, 0 };
	}
	pool_interest(&batch->pool, polled + POLL_WORKERS + batch->slot_count);
	if (poll(polled, POLL_WORKERS + batch->slot_count + batch->pool.spare_count,
	         SERVER_RECHECK_MS) < 0 &&
	    errno != EINTR)
		return error_host(err, "wait for the runs");
	return 0;
}

static int take_turn(struct batch *batch, struct error *err) {
	const struct pollfd *polled = batch->polled;
	if (wait_for_events(batch, err) < 0)
		return -1;
	if (polled[POLL_OUTPUT].revents && batch->progress.is_shown && isatty(STDOUT_FILENO))
		progress_clear(&batch->progress);
	if (server_write(&batch->out, polled[POLL_OUTPUT].revents, err) < 0)
		return -1;
	for (size_t i = 0; i < batch->slot_count; i++)
		if (polled[POLL_WORKERS + i].revents && !pool_read_worker(&batch->slots[i].worker) &&
		    finish_request(batch, &batch->slots[i], err) < 0)
			return -1;
	pool_handle_events(&batch->pool, polled + POLL_WORKERS + batch->slot_count);
	if (polled[POLL_INPUT].revents && batch_reader_read(&batch->reader, &batch->queue, err) < 0)
		return -1;
	if (cancel_signal())
		return 0;
	post_answers(batch, clock_now());
	if (has_room(batch) && start_requests(batch, err) < 0)
		return -1;
	post_answers(batch, clock_now()); /* A bad line's is there at once. */
	if (batch->reader.source >= 0 || batch->queue.count > 0)
		pool_refill(&batch->pool);
	show_progress(batch);
	return 0;
}

static bool has_work(const struct batch *batch) {
	return batch->reader.source >= 0 ||
	       batch->queue.count + batch->seated + batch->out.bytes.size > 0;
}

/* A run that is cut off gets no result, so that --resume runs it again. */
static void wind_up(struct batch *batch, bool can_write) {
	for (size_t i = 0; i < batch->slot_count; i++)
		pool_cancel_worker(&batch->slots[i].worker);
	for (size_t i = 0; i < batch->slot_count; i++)
		if (batch->slots[i].worker.pid)
			finish_request(batch, &batch->slots[i], &(struct error){ 0 });
	post_answers(batch, 0);
	if (can_write && batch->out.bytes.size > 0)
		stream_write_all(STDOUT_FILENO, batch->out.bytes.data + batch->out.sent,
		                 batch->out.bytes.size - batch->out.sent, 0);
	for (size_t i = 0; i < batch->slot_count; i++)
		if (batch->slots[i].queued)
			vacate(batch, &batch->slots[i]);
	for (struct queued_job *queued; (queued = queue_take(&batch->queue));)
		queue_release(&batch->queue, queued);
}

static void summarize(const struct batch *batch, bool is_whole) {
	auto_buffer struct buffer text = { 0 };
	const char *separator = ": ";
	buffer_printf(&text, "%" PRIu64 " answered in %.1f s", batch->answered,
	              (double)(clock_now() - batch->progress.began) / SECOND);
	for (enum status i = 1; i <= STATUS_COUNT; i++) { /* `error` is first, and goes last. */
		const enum status status = i % STATUS_COUNT;
		if (batch->by_status[status] == 0)
			continue;
		buffer_printf(&text, "%s%" PRIu64 " %s", separator, batch->by_status[status],
		              result_status_name(status));
		separator = ", ";
	}
	if (batch->request.service.resume_path)
		buffer_printf(&text, "; %" PRIu64 " had been answered before", batch->reader.skipped);
	if (batch->reader.answers.strays > 0)
		buffer_printf(&text, "; %" PRIu64 " lines of the --resume file are no results",
		              batch->reader.answers.strays);
	if (is_whole && batch->reader.shards == 1 && batch->reader.answers.left > 0)
		buffer_printf(&text,
		              "; %" PRIu64 " results of the --resume file answer none of these requests",
		              batch->reader.answers.left);
	if (!is_whole)
		buffer_add_text(&text, "; stopped early, and --resume answers the rest");
	print_notice(text.data);
}

static int serve(struct batch *batch) {
	struct error err = { 0 };
	int outcome = 0;
	progress_start(&batch->progress);
	batch->total = batch->progress.is_terminal ? batch_reader_count(&batch->reader) : 0;
	while (outcome == 0 && has_work(batch) && !cancel_signal())
		outcome = take_turn(batch, &err);
	const bool is_whole = !has_work(batch), is_unwanted = batch->out.is_unwanted;
	progress_clear(&batch->progress);
	wind_up(batch, !is_unwanted);
	if (is_unwanted)
		return EXIT_SIGNALED + SIGPIPE;
	if (outcome < 0)
		print_error(&err);
	summarize(batch, is_whole);
	if (cancel_signal())
		return EXIT_SIGNALED + cancel_signal();
	return outcome < 0 ? EXIT_AGENTRUN_ERROR : EXIT_SUCCESS;
}

static size_t count_cpus(void) {
	cpu_set_t allowed;
	return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (size_t)CPU_COUNT(&allowed) : 1;
}

static int open_batch(struct batch *batch, struct error *err) {
	static const struct service service = { whole_message, add_result };
	struct request *request = &batch->request;
	if (server_check_options(request, "language code stdin request-id out save result", err) < 0)
		return -1;
	if (request->format != FORMAT_JSON) {
		error_set(err, ERROR_USAGE, "agentrun batch prints only JSON");
		return error_hint(err, "leave -f out");
	}
	/* First, so that the workers have nothing of the requests or of the results so far. */
	if (pool_start(&batch->pool, request, &service, err) < 0 ||
	    batch_reader_open(&batch->reader, request, err) < 0)
		return -1;
	batch->slot_count = request->service.jobs ?: count_cpus();
	batch->slots = xcheck(calloc(batch->slot_count, sizeof *batch->slots));
	batch->polled = xrealloc(NULL, POLL_WORKERS + batch->slot_count + batch->pool.spare_count,
	                         sizeof *batch->polled);
	server_report_trouble(&batch->pool);
	return 0;
}

int command_batch(char *const *words) {
	struct batch batch = { .request = REQUEST_INIT, .reader = BATCH_READER_INIT };
	enum cmdline_wish wish;
	struct error err;
	int status = EXIT_AGENTRUN_ERROR;
	queue_start(&batch.queue);
	batch.request.service.name = "batch";
	const int outcome = cmdline_parse_batch(words, &batch.request, &wish, &err);
	if (wish != WISH_RUN)
		status = wish == WISH_HELP ? command_help() : command_version();
	else if (outcome == 0 && open_batch(&batch, &err) == 0)
		status = serve(&batch);
	else if (cancel_signal())
		status = EXIT_SIGNALED + cancel_signal();
	else
		print_error(&err);
	pool_stop(&batch.pool);
	batch_reader_close(&batch.reader);
	buffer_free(&batch.out.bytes);
	free(batch.slots);
	free(batch.polled);
	request_free(&batch.request);
	return status;
}
