#include "service/scheduler.h"

#include <string.h>
#include <sys/param.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "base/io/stream.h"
#include "base/text/text.h"

/* The poll array: these two, then one entry for each active job, then the pool's. */
enum { POLL_INPUT, POLL_OUTPUT, POLL_JOBS };

void scheduler_init(struct scheduler *scheduler, const struct transport_ops *transport,
                    void *context) {
	*scheduler =
		(struct scheduler){ transport, context, STDIN_FILENO, STDOUT_FILENO, .max_jobs = 1 };
	queue_init(&scheduler->queue);
}

int scheduler_start(struct scheduler *scheduler, struct request *request, struct error *err) {
	return pool_start(&scheduler->pool, request, &scheduler->transport->service, err);
}

static bool has_output_room(const struct scheduler *scheduler) {
	return scheduler->outbox.size - scheduler->sent < scheduler->transport->max_unsent;
}

static bool wants_input(const struct scheduler *scheduler) {
	return has_output_room(scheduler) &&
	       scheduler->queue.waiting_count < scheduler->transport->max_waiting &&
	       scheduler->queue.waiting_bytes < scheduler->transport->max_waiting_bytes;
}

static int end_job(struct scheduler *scheduler, struct queued_job *job, enum job_state state,
                   struct error *err) {
	job->state = state;
	if (job->is_cancelled || scheduler->transport->finish(scheduler->context, job, err) == 0)
		return 0;
	job->held_until = INT64_MAX;
	return -1;
}

static int start_job(struct scheduler *scheduler, struct queued_job *job, struct error *err) {
	struct error cause;
	if (job->fault)
		return end_job(scheduler, job, JOB_INVALID, err);
	if (pool_assign(&scheduler->pool, &job->job, &job->worker, &cause) < 0) {
		job->fault = memcpy(xrealloc(NULL, 1, sizeof cause), &cause, sizeof cause);
		return end_job(scheduler, job, JOB_NOT_STARTED, err);
	}
	buffer_free(&job->job.message);
	return 0;
}

static int collect_job(struct scheduler *scheduler, struct queued_job *job, struct error *err) {
	const bool has_answer = child_take_answer(&job->worker, &job->summary, &job->answer);
	pool_release(&scheduler->pool, &job->worker);
	return end_job(scheduler, job, has_answer ? JOB_ANSWERED : JOB_WORKER_DIED, err);
}

/* A tenant's jobs start in order of arrival, so an earlier duplicate precedes it in `active`. */
static bool has_earlier_duplicate(const struct queue *queue, const struct queued_job *job) {
	for (const struct queued_job *other = TAILQ_FIRST(&queue->active); other != job;
	     other = TAILQ_NEXT(other, link))
		if (other->tenant == job->tenant &&
		    text_equal(other->job.label.request_id, job->job.label.request_id))
			return true;
	return false;
}

/* Moves the answers that are due at `now` to the outbox, which frees their jobs' slots. Returns the
 * time when the next held answer is due. */
static int64_t release_answers(struct scheduler *scheduler, int64_t now) {
	struct queue *queue = &scheduler->queue;
	int64_t next_due = INT64_MAX;
	for (struct queued_job *job = TAILQ_FIRST(&queue->active), *next; job; job = next) {
		next = TAILQ_NEXT(job, link);
		if (job->held_until > now)
			next_due = MIN(next_due, job->held_until);
		if (job->state == JOB_RUNNING || job->held_until > now ||
		    (scheduler->transport->orders_duplicates && has_earlier_duplicate(queue, job)))
			continue;
		if (!job->is_cancelled) {
			buffer_add(&scheduler->outbox, job->answer.data, job->answer.size);
			scheduler->answered++;
			scheduler->answered_by_status[job->summary.status]++;
		}
		queue_remove(queue, job);
	}
	return next_due;
}

/* Does all that needs no waiting, and sets *wake_at to the time when more is due. */
static int dispatch(struct scheduler *scheduler, int64_t *wake_at, struct error *err) {
	struct queue *queue = &scheduler->queue;
	*wake_at = release_answers(scheduler, clock_now());
	while (queue->waiting_count > 0 && queue->active_count < scheduler->max_jobs &&
	       has_output_room(scheduler)) {
		struct queued_job *job = queue_take(queue);
		if (start_job(scheduler, job, err) < 0)
			return -1;
		if (job->state != JOB_RUNNING)
			*wake_at = release_answers(scheduler, clock_now());
	}
	const bool expects_jobs = scheduler->input >= 0 || queue->waiting_count > 0;
	const int64_t refill_at = expects_jobs ? pool_refill(&scheduler->pool) : INT64_MAX;
	const int64_t report_at = scheduler->transport->report(scheduler->context);
	*wake_at = MIN(*wake_at, MIN(refill_at, report_at));
	return 0;
}

static int fail_output(struct scheduler *scheduler, int errnum, struct error *err) {
	scheduler->is_output_closed = errnum == EPIPE;
	errno = errnum;
	return error_errno(err, ERROR_IO, "write the results");
}

static int write_output(struct scheduler *scheduler, short revents, struct error *err) {
	struct buffer *outbox = &scheduler->outbox;
	if (scheduler->transport->before_write)
		scheduler->transport->before_write(scheduler->context);
	if (revents & ~POLLOUT)
		return fail_output(scheduler, EPIPE, err);
	const ssize_t size = stream_write(scheduler->output, outbox->data + scheduler->sent,
	                                  outbox->size - scheduler->sent);
	if (size < 0)
		return errno == EAGAIN ? 0 : fail_output(scheduler, errno, err);
	scheduler->sent += (size_t)size;
	if (scheduler->sent == outbox->size) {
		buffer_free(outbox);
		scheduler->sent = 0;
	} else if (scheduler->sent > outbox->size / 2) { /* A slow reader may never empty it. */
		memmove(outbox->data, outbox->data + scheduler->sent, outbox->size - scheduler->sent);
		buffer_cut(outbox, outbox->size - scheduler->sent);
		scheduler->sent = 0;
	}
	return 0;
}

static int handle_events(struct scheduler *scheduler, int64_t deadline, struct error *err) {
	const size_t first_of_pool = POLL_JOBS + scheduler->queue.active_count;
	const size_t count = first_of_pool + pool_poll_count(&scheduler->pool);
	auto_free struct pollfd *fds = xrealloc(NULL, count, sizeof *fds);
	struct pollfd *entry = fds + POLL_JOBS;
	struct queued_job *job;
	fds[POLL_INPUT] = (struct pollfd){ wants_input(scheduler) ? scheduler->input : -1, POLLIN, 0 };
	/* Even with nothing to write, poll reports a reader that has gone. */
	fds[POLL_OUTPUT] =
		(struct pollfd){ scheduler->output, scheduler->outbox.size ? POLLOUT : 0, 0 };
	TAILQ_FOREACH(job, &scheduler->queue.active, link)
		*entry++ =
			(struct pollfd){ job->state == JOB_RUNNING ? job->worker.socket : -1, POLLIN, 0 };
	pool_interest(&scheduler->pool, fds + first_of_pool);

	if (cancel_poll(fds, count, deadline) < 0)
		return errno == EINTR ? 0 : error_host(err, "wait for the runs");

	if (fds[POLL_OUTPUT].revents && write_output(scheduler, fds[POLL_OUTPUT].revents, err) < 0)
		return -1;
	pool_handle_events(&scheduler->pool, fds + first_of_pool);
	entry = fds + POLL_JOBS;
	TAILQ_FOREACH(job, &scheduler->queue.active, link)
		if (entry++->revents && !child_read_answer(&job->worker) &&
		    collect_job(scheduler, job, err) < 0)
			return -1;
	return fds[POLL_INPUT].revents ? scheduler->transport->read(scheduler->context, err) : 0;
}

bool scheduler_is_done(const struct scheduler *scheduler) {
	return scheduler->input < 0 && TAILQ_EMPTY(&scheduler->queue.all) &&
	       scheduler->outbox.size == 0;
}

int scheduler_run(struct scheduler *scheduler, struct error *err) {
	while (!cancel_signal()) {
		int64_t wake_at;
		if (dispatch(scheduler, &wake_at, err) < 0)
			return -1;
		if (scheduler_is_done(scheduler))
			break;
		if (handle_events(scheduler, wake_at, err) < 0)
			return -1;
	}
	return 0;
}

void scheduler_cancel(struct scheduler *scheduler, struct queued_job *job) {
	job->is_cancelled = true;
	child_cancel(&job->worker);
	if (job->state == JOB_WAITING)
		queue_remove(&scheduler->queue, job);
}

void scheduler_stop_jobs(struct scheduler *scheduler) {
	struct queued_job *job;
	struct error ignored;
	TAILQ_FOREACH(job, &scheduler->queue.active, link)
		child_cancel(&job->worker);
	TAILQ_FOREACH(job, &scheduler->queue.active, link)
		if (job->state == JOB_RUNNING)
			collect_job(scheduler, job, &ignored);
	release_answers(scheduler, 0);
	while ((job = TAILQ_FIRST(&scheduler->queue.all)))
		queue_remove(&scheduler->queue, job);
}

void scheduler_free(struct scheduler *scheduler) {
	scheduler_stop_jobs(scheduler);
	pool_stop(&scheduler->pool);
	buffer_free(&scheduler->outbox);
}
