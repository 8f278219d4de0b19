/* proxy_commands.c: one command at a time, as outside a session. The guest is not asked to end a
 * command: the runtime is killed. The functions here return 1 once it is dead. */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "init/commands.h"
#include "init/proxy/proxy.h"

static int report_exit(const struct guest_proxy *proxy, struct ending ending, bool kills,
                       struct error *err) {
	ending.at = clock_now();
	if (kills)
		commands_kill_all();
	const struct message message = { MESSAGE_EXITED, .ending = ending };
	return channel_send(proxy->channel, &message, NULL, err) < 0 ? -1 : kills;
}

static int kill_guest(struct guest_proxy *proxy, struct error *err) {
	if (proxy->count > 0)
		proxy_streams_flush(&proxy->jobs->streams);
	return report_exit(proxy, PROXY_KILLED, true, err);
}

static int handle_supervisor(struct guest_proxy *proxy, int64_t *deadline, struct error *err) {
	auto_fd_list struct fd_list fds = { 0 };
	struct message message;
	if (channel_receive(proxy->channel, &message, &fds, err) < 0)
		return 1;
	if (message.kind == MESSAGE_RESIZE) {
		if (proxy->count > 0)
			proxy_send(proxy, proxy->jobs, message);
		return 0;
	}
	if (message.kind != (proxy->count == 0 ? MESSAGE_EXEC : MESSAGE_CONTINUE))
		return kill_guest(proxy, err);
	*deadline = message.start.deadline;
	if (message.kind == MESSAGE_EXEC)
		return proxy_exec(proxy, &message, &fds, err);
	proxy_send(proxy, proxy->jobs, message);
	return 0;
}

/* A guest can lie that a command has ended, so the deadline holds after an EXITED, and the last
 * EXITED is passed on only when the runtime is dead. */
static int forward_report(struct guest_proxy *proxy, int64_t *deadline, struct error *err) {
	struct proxy_job *job = proxy->jobs;
	if (proxy->count == 0 || !job->has_report || !proxy_streams_flush(&job->streams))
		return 0;
	const struct message report = job->report;
	const bool is_last = job->start.flags & COMMAND_LAST;
	job->has_report = false;
	if (report.kind == MESSAGE_FAILED)
		return *err = report.failure.error, -1;
	if (report.kind == MESSAGE_STOPPED) {
		*deadline = INT64_MAX;
		return channel_send(proxy->channel, &report, NULL, err);
	}
	proxy_remove(proxy, job);
	return report_exit(proxy, report.ending, is_last, err);
}

/* The supervisor sends KILL before it kills the runtime, so that death is no error. */
static int handle_loss(struct guest_proxy *proxy, int64_t deadline, struct error *err) {
	if (err->errnum == EPIPE &&
	    (clock_now() >= deadline || poll(&(struct pollfd){ proxy->channel, POLLIN, 0 }, 1, 0) > 0))
		return kill_guest(proxy, err);
	if (proxy->count > 0)
		proxy_streams_flush(&proxy->jobs->streams);
	const char *cause = err->errnum == EPIPE ? console_cause(&proxy->console) : "";
	const size_t length = strlen(err->message);
	if (*cause != '\0')
		snprintf(err->message + length, sizeof err->message - length, ": %.350s", cause);
	err->errnum = 0;
	return -1;
}

int proxy_commands_serve(struct guest_proxy *proxy, struct error *err) {
	int64_t deadline = INT64_MAX;
	int outcome = 0;
	while (outcome == 0) {
		if (proxy_poll(proxy, deadline, err) < 0)
			outcome = handle_loss(proxy, deadline, err);
		else if (clock_now() >= deadline)
			outcome = kill_guest(proxy, err);
		else if (proxy->has_message)
			outcome = handle_supervisor(proxy, &deadline, err);
		else
			outcome = forward_report(proxy, &deadline, err);
	}
	return outcome < 0 ? -1 : 0;
}
