/* pool.h: a server's worker processes: one for each running job, the spares, which wait for a job
 * with a warm sandbox, and the keepers of its template. Runs in: the server, from the scheduler's
 * loop. */
#pragma once

#include <poll.h>

#include "service/keepers.h"

enum { POOL_MAX_LEAVING = 8 };

struct pool {
	struct spawner spawner;
	struct keepers keepers;
	struct child leaving[POOL_MAX_LEAVING]; /* they have answered, and destroy their sandboxes */
	size_t next_leaving;
	struct child *spares;
	size_t spare_count;
	int64_t retry_at;            /* no spare is started until then */
	struct strlist absent_tools; /* the caller's own, which requests do not get */
	struct error warm_error;     /* why a spare failed; the server clears it once it is printed */
};

/* Checks the options, starts the spawner, and waits until the template and the spares are ready. If
 * the options rule those out, it succeeds without them, and pool->warm_error or
 * pool->keepers.error says why. */
int pool_start(struct pool *pool, struct request *request, const struct service *service,
               struct error *err);
/* The number of entries that `fds` has for the next two. */
size_t pool_poll_count(const struct pool *pool);
void pool_interest(struct pool *pool, struct pollfd *fds);
void pool_handle_events(struct pool *pool, const struct pollfd *fds);
/* Starts the missing spares, and renews the template. Returns the time at which to call it again,
 * or INT64_MAX. */
int64_t pool_refill(struct pool *pool);
/* Gives the job to a spare if one accepts it, and otherwise to a new worker. */
int pool_assign(struct pool *pool, const struct job *job, struct child *worker, struct error *err);
/* Takes back a worker that has answered, to reap it when it exits. */
void pool_release(struct pool *pool, struct child *worker);
/* Fails if the job failed because of the host and not its request, so that later jobs would too. */
int pool_check_host(const struct request *request, const struct result_summary *summary,
                    struct error *err);
void pool_stop(struct pool *pool);
