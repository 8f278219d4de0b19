/* pool.h: a server's worker processes: one for each running job, and the spares, which wait for a
 * job with a warm sandbox. Runs in: the server, from the scheduler's loop. */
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
	int64_t retry_at;        /* no spare is started until then */
	struct error warm_error; /* why a spare failed; the server clears it once it is printed */
};

/* Checks the options, starts the spawner, and waits until the spares are ready. If the options rule
 * out warm sandboxes, it succeeds with no spares, and pool->warm_error says why. */
int pool_start(struct pool *pool, struct request *request, const struct service *service,
               struct error *err);
/* For both of these, `fds` has pool->spare_count entries. */
void pool_interest(const struct pool *pool, struct pollfd *fds);
void pool_handle_events(struct pool *pool, const struct pollfd *fds);
/* Starts the missing spares. After a spare has failed it pauses, and returns the time at which to
 * call it again; otherwise it returns INT64_MAX. */
int64_t pool_refill(struct pool *pool);
/* Gives the job to a spare if one accepts it, and otherwise to a new worker. */
int pool_assign(struct pool *pool, const struct job *job, struct worker *worker, struct error *err);
/* Fails if the job failed because of the host and not its request, so that later jobs would too. */
int pool_check_host(const struct request *request, const struct result_summary *summary,
                    struct error *err);
void pool_stop(struct pool *pool);

/* Reads more of the worker's reply, and blocks if there is none yet. Returns false at its end. */
bool pool_read_worker(struct worker *worker);
/* Sends SIGTERM, which ends its run as cancelled. Does nothing if there is no worker. */
void pool_cancel_worker(const struct worker *worker);
/* Reaps the worker and appends its answer. Returns false if it died without a complete one. */
bool pool_finish_worker(struct worker *worker, struct result_summary *summary,
                        struct buffer *answer);
