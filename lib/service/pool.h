/* pool.h: a server's workers: one for each job, and the warm ones that wait for a job.
 * Runs in: the server, from its poll loop. */
#pragma once

#include <poll.h>

#include "service/spawner.h"

struct worker {
	pid_t pid; /* 0 when there is none */
	int socket;
	bool is_ready; /* it is warm, and has no job */
	struct buffer reply;
};

struct pool {
	struct spawner spawner;
	struct worker *spares;
	size_t spare_count;
	int64_t retry_at;     /* no spare is started until then */
	struct error trouble; /* why one failed, until the server has told of it */
};

/* Settles what all runs share, and waits until the warm sandboxes are ready. If these options rule
 * them out, there are none, and pool->trouble says why. */
int pool_start(struct pool *pool, struct request *request, const struct service *service,
               struct error *err);
/* `slots` has pool->spare_count places. */
void pool_interest(const struct pool *pool, struct pollfd *slots);
void pool_handle_events(struct pool *pool, const struct pollfd *slots);
/* Starts a spare in each free place. */
void pool_refill(struct pool *pool);
/* Gives the job to a warm worker that will have it, or else to a new one. */
int pool_assign(struct pool *pool, const struct job *job, struct worker *worker, struct error *err);
/* Fails if a job that ended so says nothing of its request, as the host is at fault. */
int pool_check_host(const struct request *request, const struct result_summary *summary,
                    struct error *err);
void pool_stop(struct pool *pool);

/* Reads what there is, or waits. Returns false once the reply has ended. */
bool pool_read_worker(struct worker *worker);
/* Its run then ends as cancelled. */
void pool_cancel_worker(const struct worker *worker);
/* Waits for it, and appends its answer. Returns false if it died without a whole one. */
bool pool_finish_worker(struct worker *worker, struct result_summary *summary,
                        struct buffer *answer);
