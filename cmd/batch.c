/* batch: answers JSON Lines requests, each from a sandbox of its own. One poll loop; each request
 * runs in a worker. The command line is trusted, and locks every request. */
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <string.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "base/stream.h"
#include "base/text.h"
#include "commands.h"
#include "print.h"
#include "progress.h"
#include "report/result_json.h"
#include "request/cmdline.h"
#include "serve/intake.h"
#include "server.h"

enum { BACKLOG_MAX = 64 << 10 }; /* With more than this unread, no request is read or started. */
enum { SLOT_INPUT, SLOT_OUTPUT, SLOT_WORKERS };
/* A scheduler that ends a job signals its processes one by one, and what that does to a run is no
 * answer. So such an ending waits this long, to see whether the batch is next. */
#define SIGNAL_DOUBT (200 * MILLISECOND)

struct seat {
	struct ticket *ticket; /* NULL if it is free */
	struct worker worker;  /* none once there is an answer */
	struct buffer answer;
	enum status status;
	int64_t doubted_until; /* or 0 */
};

struct batch {
	struct request request;
	struct pool pool;
	struct intake intake;
	struct queue queue;
	struct seat *seats;
	size_t seat_count, seated;
	struct pollfd *slots;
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

static void refuse(const struct batch *batch, struct seat *seat, const struct error *cause) {
	auto_request struct request request = request_copy(&batch->request);
	auto_result struct result result;
	result_start(&result);
	result.error = *cause;
	request_lock(&request);
	job_label(&request, &seat->ticket->job.label);
	add_result(&request, &result, &seat->answer);
	seat->status = STATUS_ERROR;
}

static int start_requests(struct batch *batch, struct error *err) {
	for (struct seat *seat = batch->seats; seat < batch->seats + batch->seat_count; seat++) {
		if (seat->ticket || !(seat->ticket = queue_take(&batch->queue)))
			continue;
		batch->seated++;
		if (seat->ticket->fault) {
			refuse(batch, seat, seat->ticket->fault);
		} else if (pool_assign(&batch->pool, &seat->ticket->job, &seat->worker, err) < 0) {
			seat->doubted_until = INT64_MAX;
			return error_hint(err, "use fewer --jobs; --resume answers the rest");
		}
		buffer_free(&seat->ticket->job.message);
	}
	return 0;
}

static int finish_request(const struct batch *batch, struct seat *seat, struct error *err) {
	struct gist gist = { .signal = SIGKILL };
	struct error cause;
	if (pool_finish_worker(&seat->worker, &gist, &seat->answer)) {
		seat->status = gist.status;
	} else {
		error_set(&cause, ERROR_HOST, "the run's supervisor died");
		error_hint(&cause,
		           "the program may have run; if the host is short of memory, use fewer --jobs");
		refuse(batch, seat, &cause);
	}
	if (gist.status == STATUS_CANCELLED || gist.signal == SIGTERM || gist.signal == SIGKILL)
		seat->doubted_until = clock_now() + SIGNAL_DOUBT;
	if (pool_check_host(&batch->request, &gist, err) == 0)
		return 0;
	seat->doubted_until = INT64_MAX;
	return -1;
}

/* --resume counts on their order. */
static bool has_earlier_twin(const struct batch *batch, const struct ticket *ticket) {
	for (size_t i = 0; i < batch->seat_count; i++) {
		const struct ticket *other = batch->seats[i].ticket;
		if (other && other->line < ticket->line && other->tenant == ticket->tenant &&
		    text_equal(other->job.label.request_id, ticket->job.label.request_id))
			return true;
	}
	return false;
}

static void vacate(struct batch *batch, struct seat *seat) {
	queue_release(&batch->queue, seat->ticket);
	buffer_free(&seat->answer);
	*seat = (struct seat){ 0 };
	batch->seated--;
}

/* Those that are in doubt until after `now` stay. */
static void post_answers(struct batch *batch, int64_t now) {
	for (size_t before = 0; before != batch->seated;) {
		before = batch->seated;
		for (struct seat *seat = batch->seats; seat < batch->seats + batch->seat_count; seat++) {
			if (!seat->ticket || seat->worker.pid || seat->doubted_until > now ||
			    has_earlier_twin(batch, seat->ticket))
				continue;
			buffer_add(&batch->out.bytes, seat->answer.data, seat->answer.size);
			batch->answered++;
			batch->by_status[seat->status]++;
			vacate(batch, seat);
		}
	}
}

static void show_progress(struct batch *batch) {
	const struct intake *intake = &batch->intake;
	if (batch->pool.trouble.code != ERROR_NONE)
		progress_clear(&batch->progress);
	server_report_trouble(&batch->pool);
	if (progress_is_due(&batch->progress) && !isatty(intake->source))
		progress_show(&batch->progress, batch->answered + intake->skipped, intake->skipped,
		              intake->source < 0 ? intake->accepted + intake->skipped : batch->total,
		              "requests");
}

static bool has_room(const struct batch *batch) {
	return batch->out.bytes.size - batch->out.sent < BACKLOG_MAX;
}

static int wait_for_events(const struct batch *batch, struct error *err) {
	struct pollfd *slots = batch->slots;
	const bool is_hungry = has_room(batch) && intake_is_hungry(&batch->intake, &batch->queue);
	slots[SLOT_INPUT] = (struct pollfd){ is_hungry ? batch->intake.source : -1, POLLIN, 0 };
	slots[SLOT_OUTPUT] = server_output_interest(&batch->out);
	for (size_t i = 0; i < batch->seat_count; i++) {
		const struct worker *worker = &batch->seats[i].worker;
		slots[SLOT_WORKERS + i] = (struct pollfd){ worker->pid ? worker->socket : -1, POLLIN, 0 };
	}
	pool_interest(&batch->pool, slots + SLOT_WORKERS + batch->seat_count);
	if (poll(slots, SLOT_WORKERS + batch->seat_count + batch->pool.spare_count, SERVER_RECHECK_MS) <
	        0 &&
	    errno != EINTR)
		return error_host(err, "wait for the runs");
	return 0;
}

static int take_turn(struct batch *batch, struct error *err) {
	const struct pollfd *slots = batch->slots;
	if (wait_for_events(batch, err) < 0)
		return -1;
	if (slots[SLOT_OUTPUT].revents && batch->progress.is_shown && isatty(STDOUT_FILENO))
		progress_clear(&batch->progress);
	if (server_write(&batch->out, slots[SLOT_OUTPUT].revents, err) < 0)
		return -1;
	for (size_t i = 0; i < batch->seat_count; i++)
		if (slots[SLOT_WORKERS + i].revents && !pool_read_worker(&batch->seats[i].worker) &&
		    finish_request(batch, &batch->seats[i], err) < 0)
			return -1;
	pool_hear(&batch->pool, slots + SLOT_WORKERS + batch->seat_count);
	if (slots[SLOT_INPUT].revents && intake_read(&batch->intake, &batch->queue, err) < 0)
		return -1;
	if (cancel_signal())
		return 0;
	post_answers(batch, clock_now());
	if (has_room(batch) && start_requests(batch, err) < 0)
		return -1;
	post_answers(batch, clock_now()); /* A bad line's is there at once. */
	if (batch->intake.source >= 0 || batch->queue.count > 0)
		pool_refill(&batch->pool);
	show_progress(batch);
	return 0;
}

static bool has_work(const struct batch *batch) {
	return batch->intake.source >= 0 ||
	       batch->queue.count + batch->seated + batch->out.bytes.size > 0;
}

/* A run that is cut off gets no result, so that --resume runs it again. */
static void wind_up(struct batch *batch, bool can_write) {
	for (size_t i = 0; i < batch->seat_count; i++)
		pool_cancel_worker(&batch->seats[i].worker);
	for (size_t i = 0; i < batch->seat_count; i++)
		if (batch->seats[i].worker.pid)
			finish_request(batch, &batch->seats[i], &(struct error){ 0 });
	post_answers(batch, 0);
	if (can_write && batch->out.bytes.size > 0)
		stream_write_all(STDOUT_FILENO, batch->out.bytes.data + batch->out.sent,
		                 batch->out.bytes.size - batch->out.sent, 0);
	for (size_t i = 0; i < batch->seat_count; i++)
		if (batch->seats[i].ticket)
			vacate(batch, &batch->seats[i]);
	for (struct ticket *ticket; (ticket = queue_take(&batch->queue));)
		queue_release(&batch->queue, ticket);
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
		buffer_printf(&text, "; %" PRIu64 " had been answered before", batch->intake.skipped);
	if (batch->intake.answers.strays > 0)
		buffer_printf(&text, "; %" PRIu64 " lines of the --resume file are no results",
		              batch->intake.answers.strays);
	if (is_whole && batch->intake.shards == 1 && batch->intake.answers.left > 0)
		buffer_printf(&text,
		              "; %" PRIu64 " results of the --resume file answer none of these requests",
		              batch->intake.answers.left);
	if (!is_whole)
		buffer_add_text(&text, "; stopped early, and --resume answers the rest");
	print_notice(text.data);
}

static int serve(struct batch *batch) {
	struct error err = { 0 };
	int outcome = 0;
	progress_start(&batch->progress);
	batch->total = batch->progress.is_terminal ? intake_count(&batch->intake) : 0;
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
	    intake_open(&batch->intake, request, err) < 0)
		return -1;
	batch->seat_count = request->service.jobs ?: count_cpus();
	batch->seats = xcheck(calloc(batch->seat_count, sizeof *batch->seats));
	batch->slots = xrealloc(NULL, SLOT_WORKERS + batch->seat_count + batch->pool.spare_count,
	                        sizeof *batch->slots);
	server_report_trouble(&batch->pool);
	return 0;
}

int command_batch(char *const *words) {
	struct batch batch = { .request = REQUEST_INIT, .intake = INTAKE_INIT };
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
	intake_close(&batch.intake);
	buffer_free(&batch.out.bytes);
	free(batch.seats);
	free(batch.slots);
	request_free(&batch.request);
	return status;
}
