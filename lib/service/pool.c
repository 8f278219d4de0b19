#include "service/pool.h"

#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "audit/log_run.h"
#include "base/cancel.h"
#include "base/clock.h"
#include "base/io/file.h"
#include "config/settings.h"
#include "sandbox/cgroup/cgroup.h"
#include "service/copy_out.h"
#include "service/warm.h"
#include "service/worker.h"

#define RETRY_PAUSE (10 * SECOND)

bool pool_read_worker(struct worker *worker) {
	char chunk[65536];
	const ssize_t size = TEMP_FAILURE_RETRY(read(worker->socket, chunk, sizeof chunk));
	if (size > 0)
		buffer_add(&worker->reply, chunk, (size_t)size);
	return size > 0;
}

void pool_cancel_worker(const struct worker *worker) {
	if (worker->pid > 0)
		kill(worker->pid, SIGTERM);
}

/* Returns its wait status. */
static int reap(struct worker *worker) {
	int status = -1;
	drop_fd(&worker->socket);
	if (worker->pid > 0)
		(void)TEMP_FAILURE_RETRY(waitpid(worker->pid, &status, 0));
	buffer_free(&worker->reply);
	*worker = (struct worker){ .socket = -1 };
	return status;
}

bool pool_finish_worker(struct worker *worker, struct result_summary *summary,
                        struct buffer *answer) {
	while (pool_read_worker(worker))
		;
	auto_buffer struct buffer reply = worker->reply;
	worker->reply = (struct buffer){ 0 };
	if (reap(worker) != 0 || reply.size < sizeof *summary)
		return false;
	memcpy(summary, reply.data, sizeof *summary);
	buffer_add(answer, reply.data + sizeof *summary, reply.size - sizeof *summary);
	return true;
}

static int spawn(const struct pool *pool, bool is_warm, struct worker *worker, struct error *err) {
	*worker = (struct worker){ .socket = -1 };
	const pid_t pid = spawner_spawn(&pool->spawner, is_warm, &worker->socket, err);
	worker->pid = pid < 0 ? 0 : pid;
	return pid < 0 ? -1 : 0;
}

static struct worker_status receive_status(const struct worker *spare) {
	struct worker_status status;
	if (TEMP_FAILURE_RETRY(recv(spare->socket, &status, sizeof status, MSG_WAITALL)) ==
	    sizeof status)
		return status;
	status.kind = WORKER_FAILED;
	error_set(&status.cause, ERROR_HOST, "the supervisor of a warm sandbox died");
	return status;
}

static void record_warm_error(struct pool *pool, const struct error *cause) {
	pool->warm_error = *cause;
	pool->retry_at = clock_now() + RETRY_PAUSE;
}

/* EOF from a spare that was ready means that it expired or was killed, which is not an error. */
static void handle_spare(struct pool *pool, struct worker *spare) {
	const struct worker_status status = receive_status(spare);
	if (status.kind == WORKER_READY) {
		spare->is_ready = true;
		return;
	}
	if (!spare->is_ready)
		record_warm_error(pool, &status.cause);
	reap(spare);
}

void pool_interest(const struct pool *pool, struct pollfd *fds) {
	for (size_t i = 0; i < pool->spare_count; i++)
		fds[i] = (struct pollfd){ pool->spares[i].socket, POLLIN, 0 };
}

void pool_handle_events(struct pool *pool, const struct pollfd *fds) {
	for (size_t i = 0; i < pool->spare_count; i++)
		if (fds[i].revents)
			handle_spare(pool, &pool->spares[i]);
}

int64_t pool_refill(struct pool *pool) {
	for (size_t i = 0; i < pool->spare_count; i++) {
		struct error cause;
		if (pool->spares[i].pid != 0)
			continue;
		if (clock_now() < pool->retry_at)
			return pool->retry_at;
		if (spawn(pool, true, &pool->spares[i], &cause) < 0) {
			record_warm_error(pool, &cause);
			return pool->retry_at;
		}
	}
	return INT64_MAX;
}

static int send_job(const struct job *job, const struct worker *worker) {
	const struct job_header header = { job->label, job->message.size };
	if (file_write_all(worker->socket, (const char *)&header, sizeof header) < 0)
		return -1;
	return file_write_all(worker->socket, job->message.data, job->message.size);
}

/* All spares are identical, so if one declines the job, the others are not asked. */
static bool assign_warm(struct pool *pool, const struct job *job, struct worker *worker) {
	for (struct worker *spare = pool->spares; spare < pool->spares + pool->spare_count; spare++) {
		if (!spare->is_ready)
			continue;
		const struct worker_status status = send_job(job, spare) == 0
		                                        ? receive_status(spare)
		                                        : (struct worker_status){ .kind = WORKER_FAILED };
		if (status.kind == WORKER_DECLINED)
			return false;
		if (status.kind == WORKER_TAKEN) {
			*worker = *spare;
			*spare = (struct worker){ .socket = -1 };
			return true;
		}
		reap(spare);
	}
	return false;
}

int pool_assign(struct pool *pool, const struct job *job, struct worker *worker,
                struct error *err) {
	if (assign_warm(pool, job, worker))
		return 0;
	if (spawn(pool, false, worker, err) < 0)
		return -1;
	send_job(job, worker); /* If the worker has died, pool_finish_worker reports it. */
	return 0;
}

/* Prepares a trial request, so that a bad option stops the server instead of failing each job. */
static int check_options(const struct request *request, struct error *warm_error,
                         struct error *err) {
	auto_request struct request trial = request_copy(request);
	if (settings_for_trial(&trial, err) < 0 || copy_out_check(&trial, err) < 0 ||
	    log_run_check(&trial, err) < 0)
		return -1;
	if (request->service.warm > 0)
		warm_is_possible(&trial, warm_error);
	return 0;
}

int pool_check_host(const struct request *request, const struct result_summary *summary,
                    struct error *err) {
	/* No request can cause these errors during set-up. */
	static const int shortages[] = { EAGAIN, ENOSPC, EDQUOT, EMFILE, ENFILE, EIO, EROFS, ESTALE };
	struct error unused;
	if (summary->log_failure.code != ERROR_NONE && summary->status != STATUS_CANCELLED) {
		*err = summary->log_failure;
		return -1;
	}
	for (size_t i = 0; i < COUNT_OF(shortages); i++) {
		if (summary->setup_errnum == shortages[i]) {
			errno = summary->setup_errnum;
			error_host(err, "set up a run");
			return error_hint(err, "make room on the host, or use fewer --jobs");
		}
	}
	return summary->setup_errnum != 0 ? check_options(request, &unused, err) : 0;
}

static int check_descriptors(const struct service_options *options, struct error *err) {
	enum { OTHER_FDS = 32 };
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) < 0 ||
	    options->jobs + options->warm + OTHER_FDS <= limit.rlim_cur)
		return 0;
	error_set(err, ERROR_HOST,
	          "--jobs and --warm need more than the %ju open files that are allowed",
	          (uintmax_t)limit.rlim_cur);
	return error_hint(err, "lower them, or raise ulimit -n");
}

static int start_spares(struct pool *pool, size_t count, struct error *err) {
	pool->spares = xrealloc(NULL, count, sizeof *pool->spares);
	while (pool->spare_count < count)
		pool->spares[pool->spare_count++] = (struct worker){ .socket = -1 };
	pool_refill(pool);
	for (size_t i = 0; i < count && pool->warm_error.code == ERROR_NONE && !cancel_signal();)
		if (cancel_poll(&(struct pollfd){ pool->spares[i].socket, POLLIN, 0 }, 1, INT64_MAX) > 0)
			handle_spare(pool, &pool->spares[i++]);
	*err = pool->warm_error;
	return err->code == ERROR_NONE || cancel_signal() ? 0 : -1;
}

int pool_start(struct pool *pool, struct request *request, const struct service *service,
               struct error *err) {
	struct service_options *options = &request->service;
	char *answers = realpath("/proc/self/fd/1", NULL);
	if ((options->answers_path = answers))
		strlist_adopt(&request->owned, answers);
	if (service->forward) /* The session has checked the options, and has its own cgroup. */
		return spawner_start(&pool->spawner, worker_main, request, service, err);
	if (request_preloads(request) && options->warm == 0)
		options->warm = 1;
	if (check_descriptors(options, err) < 0 || check_options(request, &pool->warm_error, err) < 0 ||
	    cgroup_start_serving(request->cgroup, err) < 0 ||
	    spawner_start(&pool->spawner, worker_main, request, service, err) < 0)
		return -1;
	return options->warm > 0 && pool->warm_error.code == ERROR_NONE
	           ? start_spares(pool, options->warm, err)
	           : 0;
}

void pool_stop(struct pool *pool) {
	for (size_t i = 0; i < pool->spare_count; i++)
		pool_cancel_worker(&pool->spares[i]);
	for (size_t i = 0; i < pool->spare_count; i++)
		reap(&pool->spares[i]);
	free(pool->spares);
	spawner_stop(&pool->spawner);
	cgroup_stop_serving();
	*pool = (struct pool){ 0 };
}
