#include "init/jobs.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "init/spawn.h"
#include "init/tags.h"

#define CPU_SAMPLE_INTERVAL (20 * MILLISECOND)
#define KILL_INTERVAL (5 * MILLISECOND)
/* A process in an uninterruptible sleep must not hold up the result for ever. */
#define KILL_TIMEOUT (2 * SECOND)

enum job_state { JOB_RUNNING, JOB_INTERRUPTED, JOB_KILLED, JOB_REPORTED };

struct job {
	int channel; /* -1 once its caller has hung up */
	pid_t pid;   /* 0 once it is reaped */
	struct start start;
	enum job_state state;
	int64_t state_ends; /* when an interrupted job is killed, or a killed one is given up on */
	int64_t next_check;
	int64_t reaped_cpu; /* less what its tag had used before it started */
	struct ending ending;
};

struct job_table {
	const struct command_server *server;
	struct job *jobs;
	size_t count;
	int *drains; /* output pipes that only background processes still write to */
	size_t drain_count;
};

static void start_job(struct job_table *table, const struct start *start, struct fd_list *fds) {
	__attribute__((cleanup(command_free))) struct command command = { 0 };
	struct job job = { .channel = take_fd(&fds->fds[EXEC_JOB]), .start = *start };
	struct message failure = { .kind = MESSAGE_FAILED };
	struct error *err = &failure.failure.error;
	if (start->flags & COMMAND_INTERRUPTIBLE) /* It shares its tag with earlier commands. */
		job.reaped_cpu = -tags_cpu_time(start->tag);
	if (commands_load(fds->fds[EXEC_COMMAND], start->size, &command, err) < 0 ||
	    (job.pid = spawn_command(&command, &fds->fds[EXEC_STDIO], start, err)) < 0) {
		channel_send(job.channel, &failure, NULL, &(struct error){ 0 });
		job.pid = 0;
		job.state = JOB_REPORTED;
	}
	table->jobs = xrealloc(table->jobs, table->count + 1, sizeof job);
	table->jobs[table->count++] = job;
}

/* Every process descends from init, so this cannot miss one, as a scan of /proc could. */
static bool is_alone(void) {
	return waitid(P_ALL, 0, &(siginfo_t){ 0 }, WEXITED | WNOHANG | WNOWAIT) < 0 && errno == ECHILD;
}

static int answer_sync(int channel, struct error *err) {
	return channel_send(
		channel, &(struct message){ MESSAGE_SYNC, .census.has_processes = !is_alone() }, NULL, err);
}

static int handle_supervisor(struct job_table *table, struct error *err) {
	const int channel = table->server->channel;
	auto_fd_list struct fd_list fds = { 0 };
	struct message message;
	if (channel_receive(channel, &message, &fds, err) < 0)
		return -1;
	if (message.kind == MESSAGE_SYNC)
		return answer_sync(channel, err);
	if (message.kind != MESSAGE_EXEC || fds.count != EXEC_JOB + 1)
		return error_set(err, ERROR_HOST, "the supervisor broke its protocol");
	start_job(table, &message.start, &fds);
	return 0;
}

static void kill_job(struct job *job) {
	if (job->pid > 0) { /* One call for the process group, which no fork can outrun. */
		kill(-job->pid, SIGKILL);
		kill(job->pid, SIGKILL);
	}
	job->state = JOB_KILLED;
	job->state_ends = clock_now() + KILL_TIMEOUT;
	job->next_check = 0;
}

static void end_job(struct job *job, enum end_cause cause) {
	if (job->state != JOB_RUNNING)
		return;
	job->ending.cause = cause;
	if (!(job->start.flags & COMMAND_INTERRUPTIBLE) || job->pid == 0) {
		kill_job(job);
		return;
	}
	kill(job->pid, SIGINT);
	job->state = JOB_INTERRUPTED;
	job->state_ends = job->next_check = clock_now() + COMMAND_INTERRUPT_GRACE;
}

static void handle_caller(struct job_table *table, struct job *job) {
	auto_fd_list struct fd_list pipes = { 0 };
	struct message message = { 0 };
	if (channel_receive(job->channel, &message, &pipes, &(struct error){ 0 }) < 0)
		drop_fd(&job->channel);
	if (job->channel < 0 || message.kind == MESSAGE_KILL)
		end_job(job, END_CANCELLED);
	for (size_t i = 0; message.kind == MESSAGE_DRAIN && i < pipes.count; i++) {
		table->drains = xrealloc(table->drains, table->drain_count + 1, sizeof *table->drains);
		table->drains[table->drain_count++] = take_fd(&pipes.fds[i]);
	}
}

/* Looks at each child before reaping it, because its tag goes with it. */
static void reap_children(const struct job_table *table) {
	enum { REAPS_PER_TURN = 256 };
	for (int i = 0; i < REAPS_PER_TURN; i++) {
		siginfo_t child = { 0 };
		struct rusage used = { 0 };
		int status = 0;
		if (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) < 0 || child.si_pid == 0)
			return;
		const uint64_t tag = tags_get(child.si_pid);
		if (wait4(child.si_pid, &status, WNOHANG, &used) <= 0 || WIFSTOPPED(status))
			continue;
		for (struct job *job = table->jobs; job < table->jobs + table->count; job++) {
			if (job->start.tag != tag && job->pid != child.si_pid)
				continue;
			job->reaped_cpu += commands_cpu_time(&used);
			job->ending.max_rss = MAX(job->ending.max_rss, used.ru_maxrss * 1024);
			if (job->pid == child.si_pid) {
				job->ending.wait_status = status;
				job->pid = 0;
			}
		}
	}
	raise(SIGCHLD); /* More may be waiting, so the next poll must not sleep. */
}

static int64_t cpu_time_of(const struct job *job) {
	return MAX(job->reaped_cpu + (is_alone() ? 0 : tags_cpu_time(job->start.tag)), 0);
}

static void report_exit(struct job *job) {
	struct message message = { MESSAGE_EXITED, .ending = job->ending };
	message.ending.cpu_time = cpu_time_of(job);
	if (job->pid > 0)
		message.ending.wait_status = SIGKILL;
	channel_send(job->channel, &message, NULL, &(struct error){ 0 }); /* Its caller may be gone. */
	job->state = JOB_REPORTED;
}

static void check_caps(struct job *job, int64_t now) {
	const int64_t cpu_cap = (int64_t)job->start.cpu_time_ms * MILLISECOND;
	job->next_check = MIN(job->start.deadline, cpu_cap > 0 ? now + CPU_SAMPLE_INTERVAL : INT64_MAX);
	if (now >= job->start.deadline)
		end_job(job, END_TIMEOUT);
	else if (cpu_cap > 0 && cpu_time_of(job) >= cpu_cap)
		end_job(job, END_CPU_TIME);
}

static void advance(struct job *job) {
	const int64_t now = clock_now();
	if (job->state < JOB_KILLED && job->pid == 0)
		report_exit(job);
	if (job->state == JOB_RUNNING && now >= job->next_check)
		check_caps(job, now);
	if (job->state == JOB_INTERRUPTED && now >= job->state_ends)
		kill_job(job);
	if (job->state != JOB_KILLED)
		return;
	job->next_check = now + KILL_INTERVAL;
	if ((tags_kill(job->start.tag) == 0 && job->pid == 0) || now >= job->state_ends)
		report_exit(job);
}

/* Returns when a job next needs a look. */
static int64_t advance_all(struct job_table *table) {
	int64_t wake = INT64_MAX;
	for (size_t i = table->count; i-- > 0;) {
		struct job *job = &table->jobs[i];
		advance(job);
		if (job->state != JOB_REPORTED)
			wake = MIN(wake, job->next_check);
		else if (job->channel < 0)
			*job = table->jobs[--table->count];
	}
	return wake;
}

static void drain(struct job_table *table, size_t index) {
	char chunk[65536];
	const ssize_t size = read(table->drains[index], chunk, sizeof chunk);
	if (size > 0 || (size < 0 && errno == EAGAIN))
		return;
	close(table->drains[index]);
	table->drains[index] = table->drains[--table->drain_count];
}

static int serve_events(struct job_table *table, int64_t wake, struct error *err) {
	const size_t jobs = table->count, drains = table->drain_count;
	auto_free struct pollfd *slots = xrealloc(NULL, jobs + drains + 1, sizeof *slots);
	for (size_t i = 0; i < jobs + drains; i++)
		slots[i] = (struct pollfd){ i < jobs ? table->jobs[i].channel : table->drains[i - jobs],
			                        POLLIN, 0 };
	slots[jobs + drains] = (struct pollfd){ table->server->channel, POLLIN, 0 };
	const struct timespec left = clock_until(wake);
	sigset_t none;
	sigemptyset(&none);
	if (ppoll(slots, jobs + drains + 1, wake == INT64_MAX ? NULL : &left, &none) < 0)
		return errno == EINTR ? 0 : error_host(err, "wait for the session's commands");
	for (size_t i = drains; i-- > 0;)
		if (slots[jobs + i].revents)
			drain(table, i);
	for (size_t i = 0; i < jobs; i++)
		if (slots[i].revents)
			handle_caller(table, &table->jobs[i]);
	return slots[jobs + drains].revents ? handle_supervisor(table, err) : 0;
}

int jobs_serve(const struct command_server *server, struct error *err) {
	struct job_table table = { .server = server };
	int outcome = commands_watch_children(err);
	while (outcome == 0) {
		reap_children(&table);
		outcome = serve_events(&table, advance_all(&table), err);
	}
	free(table.jobs);
	free(table.drains);
	return err->errnum == EPIPE ? 0 : -1;
}
