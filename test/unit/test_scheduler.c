/* The scheduler with its real spawner and sockets, and a fake worker that builds no sandbox. */
#include <criterion/criterion.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "base/io/file.h"
#include "base/text/text.h"
#include "service/scheduler.h"
#include "service/worker.h"

static struct scheduler scheduler;
static struct transport_ops transport;
static int output[2];
static _Atomic int *started; /* counts the workers that got a job, in shared memory */
static size_t most_workers;
static void (*before_wait)(void);

/* Answers with its message, unless that is "hang" or "die". "slow" takes 100 ms. */
static void fake_worker(int server, enum worker_kind kind, const struct template *template,
                        struct request *request, const struct service *service) {
	(void)kind, (void)template, (void)request, (void)service;
	struct job_header order;
	char message[32] = "";
	signal(SIGTERM, SIG_DFL);
	if (recv(server, &order, sizeof order, MSG_WAITALL) != sizeof order ||
	    recv(server, message, order.size, MSG_WAITALL) < 0)
		_exit(EXIT_FAILURE);
	++*started;
	if (text_equal(message, "hang"))
		sleep(60);
	if (text_equal(message, "slow"))
		usleep(100000);
	const struct answer_header header = { { .status = STATUS_OK }, order.size };
	file_write_all(server, (const char *)&header, sizeof header);
	if (text_equal(message, "die"))
		raise(SIGKILL);
	file_write_all(server, message, order.size);
	_exit(EXIT_SUCCESS);
}

/* Holds the answer "held" for 200 ms, and fails on "fatal". */
static int finish(void *context, struct queued_job *job, struct error *err) {
	(void)context;
	if (text_equal(buffer_text(&job->answer), "fatal"))
		return error_set(err, ERROR_HOST, "fatal");
	if (text_equal(buffer_text(&job->answer), "held"))
		job->held_until = clock_now() + 200 * MILLISECOND;
	buffer_add_text(&job->answer, job->state == JOB_ANSWERED      ? " "
	                              : job->state == JOB_INVALID     ? "invalid "
	                              : job->state == JOB_NOT_STARTED ? "unstarted "
	                                                              : "died ");
	return 0;
}

static int64_t report(void *context) {
	(void)context;
	size_t workers = 0;
	const struct queued_job *job;
	TAILQ_FOREACH(job, &scheduler.queue.all, all_link)
		workers += job->worker.pid > 0;
	most_workers = MAX(most_workers, workers);
	if (before_wait)
		before_wait();
	return INT64_MAX;
}

static void set_up(void) {
	struct error err;
	alarm(10); /* A lost wake-up kills the test. */
	cancel_install();
	started =
		mmap(NULL, sizeof *started, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	cr_assert_neq(started, MAP_FAILED);
	transport = (struct transport_ops){ .max_unsent = 4096, .finish = finish, .report = report };
	scheduler_init(&scheduler, &transport, NULL);
	scheduler.input = -1;
	cr_assert_eq(spawner_start(&scheduler.pool.spawner, fake_worker, NULL, NULL, &err), 0);
	/* Made after the fork, so that the spawner never holds the read end open. */
	cr_assert_eq(pipe2(output, O_NONBLOCK), 0);
	scheduler.output = output[1];
}

static void tear_down(void) {
	scheduler_free(&scheduler);
}

static struct queued_job *submit(const char *tenant, const char *message) {
	struct queued_job job = { .job.label.request_id = "id" };
	snprintf(job.job.label.tenant, sizeof job.job.label.tenant, "%s", tenant);
	buffer_add_text(&job.job.message, message);
	return queue_add(&scheduler.queue, &job);
}

static void expect_run(const char *expected) {
	struct error err;
	char text[256] = "";
	cr_assert_eq(scheduler_run(&scheduler, &err), 0, "%s", err.message);
	cr_assert(scheduler_is_done(&scheduler));
	cr_assert_gt(read(output[0], text, sizeof text - 1), 0);
	cr_assert_str_eq(text, expected);
}

TestSuite(scheduler, .init = set_up, .fini = tear_down);

Test(scheduler, jobs_start_in_order_and_tenants_take_turns) {
	submit("a", "a1");
	submit("a", "a2");
	submit("a", "a3");
	submit("b", "b1");
	submit("b", "b2");
	expect_run("a1 b1 a2 b2 a3 ");
	cr_assert_eq(scheduler.answered_by_status[STATUS_OK], 5);
}

Test(scheduler, runs_as_many_jobs_as_the_cap_and_no_more) {
	scheduler.max_jobs = 3;
	for (int i = 0; i < 7; i++)
		submit("", "x");
	expect_run("x x x x x x x ");
	cr_assert_eq(most_workers, 3);
}

Test(scheduler, a_held_answer_is_sent_late_and_others_overtake_it) {
	scheduler.max_jobs = 2;
	const int64_t began = clock_now();
	submit("", "held");
	submit("", "x")->fault = xcheck(calloc(1, sizeof(struct error)));
	expect_run("invalid held ");
	cr_assert_geq(clock_now() - began, 200 * MILLISECOND);
}

Test(scheduler, duplicates_can_be_answered_in_order_of_arrival) {
	transport.orders_duplicates = true;
	scheduler.max_jobs = 2;
	submit("", "slow");
	submit("", "fast");
	expect_run("slow fast ");
}

Test(scheduler, invalid_jobs_take_their_turn_without_a_worker) {
	submit("", "first");
	for (int i = 0; i < 3; i++)
		submit("", "x")->fault = xcheck(calloc(1, sizeof(struct error)));
	submit("", "last");
	expect_run("first invalid invalid invalid last ");
	cr_assert_eq(*started, 2);
}

Test(scheduler, a_cancelled_waiting_job_never_starts) {
	submit("", "first");
	struct queued_job *unwanted = submit("", "unwanted");
	submit("", "last");
	scheduler_cancel(&scheduler, unwanted);
	expect_run("first last ");
	cr_assert_eq(*started, 2);
}

static pid_t cancelled_worker;

static void cancel_first_job(void) {
	struct queued_job *job = TAILQ_FIRST(&scheduler.queue.active);
	while (*started == 0)
		usleep(1000);
	cancelled_worker = job->worker.pid;
	scheduler_cancel(&scheduler, job);
	before_wait = NULL;
}

Test(scheduler, a_cancelled_running_job_is_stopped_and_gets_no_answer) {
	submit("", "hang");
	submit("", "next");
	before_wait = cancel_first_job;
	expect_run("next ");
	cr_assert_eq(scheduler.answered, 1);
	cr_assert_gt(cancelled_worker, 0);
	pool_stop(&scheduler.pool);
	cr_assert_eq(waitpid(cancelled_worker, NULL, WNOHANG), -1, "it was not reaped");
}

Test(scheduler, a_worker_that_dies_costs_only_its_own_job) {
	submit("", "die");
	submit("", "next");
	expect_run("died next ");
}

Test(scheduler, a_job_that_cannot_start_is_reported) {
	spawner_stop(&scheduler.pool.spawner);
	submit("", "x");
	expect_run("unstarted ");
}

Test(scheduler, a_failure_of_the_transport_stops_the_loop_and_drops_that_answer) {
	struct error err;
	submit("", "fatal");
	submit("", "next");
	cr_assert_eq(scheduler_run(&scheduler, &err), -1);
	scheduler_stop_jobs(&scheduler);
	cr_assert_eq(scheduler.outbox.size, 0);
	cr_assert_eq(*started, 1);
}

static void send_cancel_signal(void) {
	while (*started == 0)
		usleep(1000);
	raise(SIGTERM);
}

Test(scheduler, a_signal_just_before_the_wait_ends_the_loop) {
	struct error err;
	submit("", "hang");
	before_wait = send_cancel_signal;
	cr_assert_eq(scheduler_run(&scheduler, &err), 0);
	cr_assert_not(scheduler_is_done(&scheduler));
}

Test(scheduler, no_job_starts_while_the_output_is_backed_up) {
	struct error err;
	transport.max_unsent = 1;
	buffer_add_text(&scheduler.outbox, "unsent");
	submit("", "x");
	close(output[0]);
	cr_assert_eq(scheduler_run(&scheduler, &err), -1);
	cr_assert(scheduler.is_output_closed);
	cr_assert_eq(most_workers, 0);
}
