#include "service/pool.h"

#include <sys/param.h>
#include <sys/resource.h>

#include "audit/log_run.h"
#include "base/cancel.h"
#include "base/clock.h"
#include "config/program/toolchain.h"
#include "config/sections.h"
#include "config/settings.h"
#include "sandbox/cgroup/cgroup.h"
#include "service/copy_out.h"
#include "service/warm.h"

#define RETRY_PAUSE (10 * SECOND)

static void record_warm_error(struct pool *pool, const struct error *cause) {
	pool->warm_error = *cause;
	pool->retry_at = clock_now() + RETRY_PAUSE;
}

/* EOF from a spare that was ready means that it expired or was killed, which is not an error. */
static void handle_spare(struct pool *pool, struct child *spare) {
	const struct worker_status status = child_receive_status(spare);
	if (status.kind == WORKER_READY) {
		spare->is_ready = true;
		return;
	}
	if (!spare->is_ready)
		record_warm_error(pool, &status.cause);
	child_reap(spare);
}

size_t pool_poll_count(const struct pool *pool) {
	return KEEPER_COUNT + POOL_MAX_LEAVING + pool->spare_count;
}

static struct child *child_at(struct pool *pool, size_t index) {
	if (index < KEEPER_COUNT)
		return &pool->keepers.children[index];
	index -= KEEPER_COUNT;
	return index < POOL_MAX_LEAVING ? &pool->leaving[index]
	                                : &pool->spares[index - POOL_MAX_LEAVING];
}

void pool_interest(struct pool *pool, struct pollfd *fds) {
	for (size_t i = 0; i < pool_poll_count(pool); i++) {
		const struct child *child = child_at(pool, i);
		fds[i] = (struct pollfd){ child->pid > 0 ? child->socket : -1, POLLIN, 0 };
	}
}

void pool_handle_events(struct pool *pool, const struct pollfd *fds) {
	for (size_t i = 0; i < pool_poll_count(pool); i++) {
		if (!fds[i].revents)
			continue;
		if (i < KEEPER_COUNT)
			keepers_handle(&pool->keepers, child_at(pool, i));
		else if (i < KEEPER_COUNT + POOL_MAX_LEAVING)
			child_reap(child_at(pool, i));
		else
			handle_spare(pool, child_at(pool, i));
	}
}

/* If too many are leaving, this waits for the oldest. */
void pool_release(struct pool *pool, struct child *worker) {
	struct child *place = &pool->leaving[pool->next_leaving++ % POOL_MAX_LEAVING];
	child_reap(place);
	*place = *worker;
	*worker = CHILD_INIT;
}

static int64_t refill_spares(struct pool *pool) {
	for (size_t i = 0; i < pool->spare_count; i++) {
		struct error cause;
		if (pool->spares[i].pid != 0)
			continue;
		if (clock_now() < pool->retry_at)
			return pool->retry_at;
		if (child_spawn(&pool->spares[i], &pool->spawner, WORKER_WARM,
		                keepers_template(&pool->keepers), &cause) < 0) {
			record_warm_error(pool, &cause);
			return pool->retry_at;
		}
	}
	return INT64_MAX;
}

int64_t pool_refill(struct pool *pool) {
	const int64_t renew_at = keepers_renew(&pool->keepers, &pool->spawner);
	const int64_t refill_at = refill_spares(pool);
	return MIN(renew_at, refill_at);
}

/* All spares are identical, so if one declines the job, the others are not asked. */
static bool assign_warm(struct pool *pool, const struct job *job, struct child *worker) {
	for (struct child *spare = pool->spares; spare < pool->spares + pool->spare_count; spare++) {
		if (!spare->is_ready)
			continue;
		const struct worker_status status = child_send_job(spare, job) == 0
		                                        ? child_receive_status(spare)
		                                        : (struct worker_status){ .kind = WORKER_FAILED };
		if (status.kind == WORKER_DECLINED)
			return false;
		if (status.kind == WORKER_TAKEN) {
			*worker = *spare;
			*spare = CHILD_INIT;
			return true;
		}
		child_reap(spare);
	}
	return false;
}

int pool_assign(struct pool *pool, const struct job *job, struct child *worker, struct error *err) {
	if (assign_warm(pool, job, worker))
		return 0;
	if (child_spawn(worker, &pool->spawner, WORKER_COLD, keepers_template(&pool->keepers), err) < 0)
		return -1;
	child_send_job(worker, job); /* If the worker has died, child_take_answer reports it. */
	return 0;
}

static bool wants_template(const struct request *request) {
	return request_preloads(request) && !request->service.no_fork;
}

/* Prepares a trial request, so that a bad option stops the server instead of failing each job.
 * `pool` may be NULL. */
static int check_options(const struct request *request, struct pool *pool, struct error *err) {
	auto_request struct request trial = request_copy(request);
	if (settings_for_trial(&trial, err) < 0 || copy_out_check(&trial, err) < 0 ||
	    log_run_check(&trial, err) < 0)
		return -1;
	if (!pool)
		return 0;
	toolchain_list_absent(&trial, &pool->absent_tools);
	if (request->service.warm > 0 && warm_is_possible(&trial, &pool->warm_error) &&
	    wants_template(request))
		warm_can_fork(&trial, &pool->keepers.error);
	return 0;
}

static int check_allowed_rootfs(const struct request *request, struct error *err) {
	for (size_t i = 0; i < request->allowed_rootfs.count; i++) {
		auto_request struct request trial = request_copy(request);
		trial.rootfs = request->allowed_rootfs.items[i];
		if (settings_for_trial(&trial, err) < 0)
			return -1;
	}
	return 0;
}

/* Spares each run the compiling of a policy file's filter. */
static int compile_filters(struct policy *policy, struct error *err) {
	auto_calls struct syscall_lists calls = { 0 };
	if (policy->filters.by_mode[0].code)
		return 0;
	sections_collect_calls(policy, &calls);
	for (unsigned mode = 0; mode < FILTER_MODE_COUNT; mode++)
		if (filter_compile_missing(&calls, mode, &policy->filters, err) < 0)
			return -1;
	return 0;
}

int pool_check_host(const struct request *request, const struct result_summary *summary,
                    struct error *err) {
	/* No request can cause these errors during set-up. */
	static const int shortages[] = { EAGAIN, ENOSPC, EDQUOT, EMFILE, ENFILE, EIO, EROFS, ESTALE };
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
	return summary->setup_errnum != 0 ? check_options(request, NULL, err) : 0;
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
		pool->spares[pool->spare_count++] = CHILD_INIT;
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
	if (options->no_fork && !request_preloads(request)) {
		error_set(err, ERROR_USAGE, "--no-fork has no effect without --preload");
		return error_hint(err, "leave it out: only a preloaded Python is ever forked");
	}
	if (check_descriptors(options, err) < 0 || check_options(request, pool, err) < 0 ||
	    check_allowed_rootfs(request, err) < 0 || compile_filters(&request->policy, err) < 0 ||
	    cgroup_start_serving(request->cgroup, err) < 0 ||
	    spawner_start(&pool->spawner, worker_main, request, service, err) < 0)
		return -1;
	if (options->warm == 0 || pool->warm_error.code != ERROR_NONE)
		return 0;
	if (wants_template(request) && pool->keepers.error.code == ERROR_NONE)
		keepers_start(&pool->keepers, &pool->spawner);
	return start_spares(pool, options->warm, err);
}

void pool_stop(struct pool *pool) {
	for (size_t i = 0; i < pool->spare_count; i++)
		child_cancel(&pool->spares[i]);
	for (size_t i = 0; i < pool->spare_count; i++)
		child_reap(&pool->spares[i]);
	strlist_free(&pool->absent_tools);
	free(pool->spares);
	for (size_t i = 0; i < POOL_MAX_LEAVING; i++)
		child_reap(&pool->leaving[i]);
	keepers_stop(&pool->keepers);
	spawner_stop(&pool->spawner);
	cgroup_stop_serving();
	*pool = (struct pool){ 0 };
}
