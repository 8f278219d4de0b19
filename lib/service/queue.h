/* queue.h: the requests that a batch has read and not yet started, and whose turn it is. */
#pragma once

#include <sys/queue.h>

#include "service/job.h"

struct queued_job {
	struct job job;
	uint64_t line;
	struct error *fault; /* from malloc, if the line is no request */
	struct tenant *tenant;
	STAILQ_ENTRY(queued_job) link;
};

struct queue {
	TAILQ_HEAD(, tenant) tenants; /* those with tickets; the longest unserved first */
	size_t count, bytes;          /* of the waiting tickets */
};

void queue_start(struct queue *queue);
/* Takes over a queued from malloc. */
void queue_add(struct queue *queue, struct queued_job *queued);
/* The oldest queued of the tenant with the fewest under way, or NULL. It is under way until
 * queue_release frees it. */
struct queued_job *queue_take(struct queue *queue);
void queue_release(struct queue *queue, struct queued_job *queued);
