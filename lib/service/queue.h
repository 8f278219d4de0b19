/* queue.h: the jobs that a server has accepted, and the order in which they start. Tenants take
 * turns, and each tenant's jobs start in order of arrival. Runs in: the server. */
#pragma once

#include <sys/queue.h>

#include "service/pool.h"

enum job_state {
	JOB_WAITING,
	JOB_RUNNING,
	/* A job ends in one of these. */
	JOB_ANSWERED,    /* its worker sent `summary` and `answer` */
	JOB_INVALID,     /* it was submitted with a `fault`, and did not run */
	JOB_NOT_STARTED, /* no worker could be started; `fault` says why */
	JOB_WORKER_DIED,
};

/* One job, from its arrival until its answer is sent. It owns everything that it points to. */
struct queued_job {
	struct job job;
	struct error *fault; /* from malloc, or NULL */
	void *context;       /* the transport's own data: one block from malloc, or NULL */

	enum job_state state;
	bool is_cancelled;
	struct child worker;
	struct result_summary summary;
	struct buffer answer;
	int64_t held_until; /* the answer is not sent before this time */

	struct tenant *tenant;
	TAILQ_ENTRY(queued_job) all_link;
	TAILQ_ENTRY(queued_job) link; /* in its tenant's waiting list, and later in `active` */
};

struct queue {
	TAILQ_HEAD(, queued_job) all;    /* in order of arrival */
	TAILQ_HEAD(, queued_job) active; /* taken and not yet removed, in the order taken */
	TAILQ_HEAD(, tenant) tenants;    /* those with jobs; the least recently served is first */
	size_t active_count, waiting_count, waiting_bytes;
};

void queue_init(struct queue *queue);
/* Adds a copy of `job`, which takes over its message, fault and context, and returns the copy. */
struct queued_job *queue_add(struct queue *queue, const struct queued_job *job);
/* Moves the oldest waiting job of the tenant with the fewest active jobs to `active`, as
 * JOB_RUNNING. Returns NULL if no job is waiting. */
struct queued_job *queue_take(struct queue *queue);
/* Frees a waiting or an active job. It must have no worker. */
void queue_remove(struct queue *queue, struct queued_job *job);
