/* scheduler.h: the event loop of batch and mcp. It starts queued jobs in workers, up to a cap,
 * keeps warm workers ready, and sends the answers. A transport parses requests and formats answers.
 * Runs in: the server, which is trusted. */
#pragma once

#include "service/queue.h"

/* Each callback gets the scheduler's `context`. */
struct transport_ops {
	struct service service;
	/* With this many bytes of output unsent, no request is read and no job is started. */
	size_t max_unsent;
	/* With this many jobs waiting, or this many bytes of their messages, no request is read. */
	size_t max_waiting, max_waiting_bytes;
	/* Whether jobs that share a tenant and a request id are answered in order of arrival. */
	bool orders_duplicates;

	/* The input is readable. Adds jobs with queue_add, and sets `input` to -1 at its end. */
	int (*read)(void *context, struct error *err);
	/* A job that was not cancelled has ended. Leaves the bytes to send in job->answer, and may set
	 * job->held_until. A failure stops the loop, and that answer is never sent. */
	int (*finish)(void *context, struct queued_job *job, struct error *err);
	/* Called before each wait. Returns the time by which to call it again, or INT64_MAX. */
	int64_t (*report)(void *context);
	/* Called before each write to the output. May be NULL. */
	void (*before_write)(void *context);
};

struct scheduler {
	const struct transport_ops *transport;
	void *context;
	int input, output; /* neither is owned */
	size_t max_jobs;   /* a job counts from its start until its answer is in `outbox` */

	struct queue queue;
	struct pool pool;
	struct buffer outbox; /* a transport may append messages of its own */
	size_t sent;          /* the bytes of `outbox` that have been written */
	bool is_output_closed;
	uint64_t answered, answered_by_status[STATUS_COUNT];
};

/* By default it serves standard input and output, one job at a time. */
void scheduler_init(struct scheduler *scheduler, const struct transport_ops *transport,
                    void *context);
/* Starts the workers' pool for the command line's `request`. Call it before reading any request, so
 * that no worker inherits one in its memory. */
int scheduler_start(struct scheduler *scheduler, struct request *request, struct error *err);
/* Serves until scheduler_is_done, a cancel signal or a failure. */
int scheduler_run(struct scheduler *scheduler, struct error *err);
/* Whether the input has ended, and every job has been answered and its answer written. */
bool scheduler_is_done(const struct scheduler *scheduler);
/* The job gets no answer. If it is waiting, it is freed at once; if it is running, it keeps its
 * slot until its worker has exited. */
void scheduler_cancel(struct scheduler *scheduler, struct queued_job *job);
/* Stops the running jobs and waits for them, moves the answers that were never held to `outbox`,
 * and frees every job. */
void scheduler_stop_jobs(struct scheduler *scheduler);
/* Stops the jobs and the warm workers, and discards unsent output. */
void scheduler_free(struct scheduler *scheduler);
