/* proxy_jobs.c: a session's commands, side by side. The guest is asked to end a command, because
 * the others must go on. If it does not, the worker has the supervisor kill the runtime. */
#include <signal.h>
#include <sys/param.h>

#include "base/clock.h"
#include "init/commands.h"
#include "init/proxy/proxy.h"

static void tell(int caller, const struct message *message) {
	channel_send(caller, message, NULL, &(struct error){ 0 }); /* It may be gone. */
}

static void end_job(struct guest_proxy *proxy, struct proxy_job *job, enum end_cause cause) {
	if (!job->is_running || job->asked != END_EXITED)
		return;
	job->asked = cause;
	proxy_send(proxy, job, (struct message){ .kind = MESSAGE_KILL });
}

/* The guest knows only that it got a KILL, cannot deny a timeout, and cannot claim a cap that the
 * command does not have. */
static enum end_cause true_cause(const struct proxy_job *job, enum end_cause claimed) {
	if (job->asked == END_TIMEOUT)
		return END_TIMEOUT;
	if (claimed == END_CPU_TIME && job->start.cpu_time_ms > 0)
		return END_CPU_TIME;
	return claimed == END_CANCELLED ? job->asked : END_EXITED;
}

/* Returns whether the job goes on. The guest drains the output of background processes itself, so
 * no DRAIN is awaited. */
static bool advance(struct guest_proxy *proxy, struct proxy_job *job) {
	struct message message;
	if (job->has_message) {
		if (channel_receive(job->channel, &message, NULL, &(struct error){ 0 }) < 0)
			return false;
		if (message.kind == MESSAGE_RESIZE)
			proxy_send(proxy, job, message);
		else
			end_job(proxy, job, END_CANCELLED);
	}
	if (clock_now() >= job->start.deadline)
		end_job(proxy, job, END_TIMEOUT);
	if (!job->has_report || !proxy_streams_flush(&job->streams))
		return true;
	if (job->report.kind == MESSAGE_EXITED)
		job->report.ending.cause = true_cause(job, job->report.ending.cause);
	tell(job->channel, &job->report);
	return false;
}

static int64_t next_deadline(const struct guest_proxy *proxy) {
	int64_t wake = INT64_MAX;
	for (const struct proxy_job *job = proxy->jobs; job < proxy->jobs + proxy->count; job++)
		if (job->is_running && job->asked == END_EXITED)
			wake = MIN(wake, job->start.deadline);
	return wake;
}

/* Init stays, because the supervisor still has to finish the results of these commands. It is told
 * first, so that it knows by the time that a worker asks. */
static int give_up_guest(struct guest_proxy *proxy, struct error *err) {
	commands_kill_all();
	drop_fd(&proxy->link);
	if (channel_send(proxy->channel, &(struct message){ .kind = MESSAGE_GUEST_LOST }, NULL, err) <
	    0)
		return -1;
	while (proxy->count > 0) {
		struct proxy_job *job = proxy->jobs;
		struct message killed = { MESSAGE_EXITED, .ending = PROXY_KILLED };
		killed.ending.cause = job->asked;
		proxy_streams_flush(&job->streams);
		tell(job->channel, &killed);
		proxy_remove(proxy, job);
	}
	return 0;
}

/* The runtime's own processes are there for as long as the guest is. */
static int answer_sync(const struct guest_proxy *proxy, struct error *err) {
	const struct census census = {
		.has_processes = proxy->link >= 0,
		.in_guest = (uint32_t)MIN(MAX(proxy->processes, proxy->count), INT32_MAX),
	};
	return channel_send(proxy->channel, &(struct message){ MESSAGE_SYNC, .census = census }, NULL,
	                    err);
}

static int handle_supervisor(struct guest_proxy *proxy, struct error *err) {
	auto_fd_list struct fd_list fds = { 0 };
	struct message message, failure = { .kind = MESSAGE_FAILED };
	struct error *cause = &failure.failure.error;
	if (channel_receive(proxy->channel, &message, &fds, err) < 0)
		return -1;
	if (message.kind == MESSAGE_SYNC)
		return answer_sync(proxy, err);
	if (message.kind != MESSAGE_EXEC || fds.count != EXEC_JOB + 1)
		return error_set(err, ERROR_HOST, "the supervisor broke its protocol");
	if (proxy->link < 0) {
		error_set(cause, ERROR_HOST, "the session's guest ended before the command could start");
		error_hint(cause, "its files are kept; run the command again");
	} else if (proxy_exec(proxy, &message, &fds, cause) == 0) {
		return 0;
	}
	tell(fds.fds[EXEC_JOB], &failure);
	return 0;
}

int proxy_jobs_serve(struct guest_proxy *proxy, struct error *err) {
	for (;;) {
		if (proxy_poll(proxy, next_deadline(proxy), err) < 0 && give_up_guest(proxy, err) < 0)
			break;
		for (size_t i = proxy->count; i-- > 0;)
			if (!advance(proxy, &proxy->jobs[i]))
				proxy_remove(proxy, &proxy->jobs[i]);
		if (proxy->has_message && handle_supervisor(proxy, err) < 0)
			break;
	}
	return err->errnum == EPIPE ? 0 : -1;
}
