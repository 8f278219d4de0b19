#include "sandbox/serve.h"

#include <string.h>
#include <sys/param.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "sandbox/cgroup/cgroup_caps.h"
#include "sandbox/state.h"
#include "sandbox/usage/processes.h"

#define SYNC_TIMEOUT (10 * SECOND)
#define SYNC_INTERVAL SECOND
#define UNWATCHED_MAX (50 * MILLISECOND)

enum slot { SLOT_CHANNEL, SLOT_LISTENER, SLOT_OFFLINE };

int serve_start(struct sandbox *sandbox, struct error *err) {
	sandbox->report.enforced.built = true;
	return sandbox_prepare_first_command(sandbox, err);
}

int64_t serve_interest(const struct sandbox *sandbox, struct pollfd slots[SERVE_SLOTS]) {
	const bool is_throttled = clock_now() < sandbox->next_answer;
	slots[SLOT_CHANNEL] = (struct pollfd){ sandbox_channel_interest(sandbox), POLLIN, 0 };
	slots[SLOT_LISTENER] =
		(struct pollfd){ is_throttled ? -1 : sandbox->notifier.listener, POLLIN, 0 };
	for (int i = 0; i < OFFLINE_SOCKETS; i++)
		slots[SLOT_OFFLINE + i] =
			(struct pollfd){ is_throttled ? -1 : sandbox->offline_sockets[i], POLLIN, 0 };
	return MIN(is_throttled ? sandbox->next_answer : INT64_MAX,
	           serve_is_busy(sandbox) ? sandbox->sampler.next_sample : INT64_MAX);
}

static int refuse_lost(struct error *err) {
	error_set(err, ERROR_HOST, "the session's sandbox has died");
	return error_hint(err, "its files are kept, and the next command starts it again");
}

static int send_sync(struct sandbox *sandbox, struct error *err) {
	sandbox->has_new_command = false;
	sandbox->unanswered_syncs++;
	sandbox->next_sync = clock_now() + SYNC_INTERVAL;
	const struct message sync = { .kind = MESSAGE_SYNC };
	return channel_send(sandbox->channel, &sync, NULL, err) < 0 ? refuse_lost(err) : 0;
}

static int handle_init(struct sandbox *sandbox, struct error *err) {
	struct message message;
	if (channel_receive(sandbox->channel, &message, NULL, err) < 0)
		return refuse_lost(err);
	if (message_is_observation(&message)) {
		sandbox_record(sandbox, &message);
		return 0;
	}
	if (message.kind == MESSAGE_GUEST_LOST) {
		sandbox->has_lost_guest = true;
		return 0;
	}
	if (message.kind != MESSAGE_SYNC || sandbox->unanswered_syncs == 0)
		return refuse_lost(err);
	sandbox->guests_processes = message.census.in_guest;
	if (--sandbox->unanswered_syncs == 0)
		sandbox->has_processes = message.census.has_processes || sandbox->has_new_command;
	return 0;
}

static bool has_guest(const struct sandbox *sandbox) {
	return sandbox->spec->runtime.path != NULL;
}

/* Init then reports each command that was running as killed. */
static void kill_runtime(struct sandbox *sandbox) {
	sandbox->has_lost_guest = true;
	processes_kill(sandbox->sampler.proc);
}

/* A runtime cannot be relied on once it has lost any of its processes. */
static void check_runtime(struct sandbox *sandbox) {
	if (has_guest(sandbox) && !sandbox->has_lost_guest && serve_memory_kills(sandbox) > 0)
		kill_runtime(sandbox);
}

/* Where no cgroup does it, the watchdog does as the kernel would, and kills the largest process.
 * Sampling stops once init says that it is alone. */
static int sample(struct sandbox *sandbox, struct error *err) {
	bool *is_over = &sandbox->report.hit[LIMIT_MEMORY];
	*is_over = false;
	if (usage_sample(&sandbox->sampler, err) < 0)
		return -1;
	sandbox->watchdog_kills +=
		*is_over && !sandbox->has_lost_guest && processes_kill_largest(sandbox->sampler.proc);
	check_runtime(sandbox);
	const bool is_due = sandbox->unanswered_syncs == 0 && clock_now() >= sandbox->next_sync;
	return is_due ? send_sync(sandbox, err) : 0;
}

int serve_events(struct sandbox *sandbox, const struct pollfd slots[SERVE_SLOTS],
                 struct error *err) {
	if (slots[SLOT_CHANNEL].revents && handle_init(sandbox, err) < 0)
		return -1;
	if ((slots[SLOT_LISTENER].revents & POLLIN) &&
	    sandbox_answer(sandbox, sandbox->notifier.listener, err) < 0)
		return -1;
	for (int i = 0; i < OFFLINE_SOCKETS; i++)
		if (slots[SLOT_OFFLINE + i].revents)
			sandbox_answer(sandbox, sandbox->offline_sockets[i], err);
	const bool is_due = serve_is_busy(sandbox) && clock_now() >= sandbox->sampler.next_sample;
	return is_due ? sample(sandbox, err) : 0;
}

int serve_forward(struct sandbox *sandbox, const struct message *exec, const struct fd_list *fds,
                  struct error *err) {
	serve_thaw(sandbox); /* The new command would escape it, so a later delay needs a new one. */
	sandbox->has_processes = sandbox->has_new_command = true;
	return channel_send(sandbox->channel, exec, fds, err) < 0 ? refuse_lost(err) : 0;
}

/* Whether a counter has risen since the previous call. */
static bool has_risen(int64_t now, int64_t *before) {
	const bool rose = now > *before;
	*before = MAX(now, *before);
	return rose;
}

int serve_collect(struct sandbox *sandbox, struct sandbox_report *into, struct error *err) {
	enum { PACKETS_PER_COLLECT = 1024 };
	struct sandbox_report *report = &sandbox->report;
	for (size_t i = 0; i < OFFLINE_SOCKETS && sandbox->offline_sockets[i] >= 0; i++)
		for (int n = 0; n < PACKETS_PER_COLLECT &&
		                offline_packets_serve(sandbox->offline_sockets[i], &report->egress);)
			n++;
	/* Init has passed on a guest's observations before it told the worker of the command's end. */
	struct pollfd news = { sandbox->channel, POLLIN, 0 };
	for (int n = 0; has_guest(sandbox) && n < PACKETS_PER_COLLECT && poll(&news, 1, 0) > 0; n++)
		if (handle_init(sandbox, err) < 0)
			return -1;
	check_runtime(sandbox);
	usage_check_scratch(&sandbox->sampler);
	report->hit[LIMIT_MEMORY] = has_risen(serve_memory_kills(sandbox), &sandbox->collected_kills);
	report->hit[LIMIT_PIDS] |=
		has_risen(cgroup_refused_forks(&sandbox->cgroup), &sandbox->collected_forks);
	memcpy(into->hit, report->hit, sizeof into->hit);
	memset(report->hit, 0, sizeof report->hit);
	into->denied = report->denied;
	report->denied = (struct denials){ 0 };
	if (!report->egress)
		return 0;
	into->egress = egress_log_create();
	const int outcome =
		gateway_process_collect(&sandbox->gateway, report->egress, into->egress, err);
	into->hit[LIMIT_NET_MAX] = into->egress->hit_net_max;
	return outcome;
}

int64_t serve_memory_kills(const struct sandbox *sandbox) {
	return sandbox->watchdog_kills + MAX(cgroup_memory_kills(&sandbox->cgroup), 0);
}

bool serve_is_busy(const struct sandbox *sandbox) {
	return sandbox->has_processes;
}

bool serve_has_lost_guest(const struct sandbox *sandbox) {
	return sandbox->has_lost_guest;
}

int64_t serve_deleted_bytes(const struct sandbox *sandbox, dev_t device) {
	return processes_deleted_bytes(sandbox->sampler.proc, device);
}

static bool stop_processes(struct sandbox *sandbox, int64_t delay) {
	serve_thaw(sandbox);
	return freezer_start_all(&sandbox->notifier.freezer, sandbox->init, &sandbox->pid_namespace,
	                         sandbox->sampler.proc, &sandbox->spec->runtime, delay);
}

void serve_expect_delay(struct sandbox *sandbox) {
	if (sandbox->has_processes && sandbox->notifier.freezer.tracer == 0)
		stop_processes(sandbox, UNWATCHED_MAX);
}

void serve_kill_all(struct sandbox *sandbox) {
	if (has_guest(sandbox)) {
		kill_runtime(sandbox);
		return;
	}
	/* A process can fork between being listed and being killed, so they are stopped first. */
	stop_processes(sandbox, 0);
	processes_kill(sandbox->sampler.proc);
	serve_thaw(sandbox);
}

void serve_note_hit(struct sandbox *sandbox, enum limit limit) {
	sandbox->report.hit[limit] = true;
}

pid_t serve_init_pid(const struct sandbox *sandbox) {
	return sandbox->init;
}

/* Once init has answered, every command that was forwarded has started, and so can be stopped. */
static int sync_with_init(struct sandbox *sandbox, struct error *err) {
	const int64_t deadline = clock_now() + SYNC_TIMEOUT;
	serve_thaw(sandbox); /* A guest's init is stopped with its runtime. */
	if (send_sync(sandbox, err) < 0)
		return -1;
	while (sandbox->unanswered_syncs > 0) {
		const int64_t wake =
			MIN(deadline, MAX(sandbox->sampler.next_sample, clock_now() + MILLISECOND));
		const int ready = cancel_poll(&(struct pollfd){ sandbox->channel, POLLIN, 0 }, 1, wake);
		if (ready < 0 || clock_now() >= deadline)
			return error_set(err, ERROR_HOST, "the session's init does not answer");
		if ((ready > 0 ? handle_init : sample)(sandbox, err) < 0)
			return -1;
	}
	return 0;
}

size_t serve_count_processes(struct sandbox *sandbox) {
	if (!has_guest(sandbox))
		return processes_count(sandbox->sampler.proc);
	return sync_with_init(sandbox, &(struct error){ 0 }) < 0 ? 0 : sandbox->guests_processes;
}

int serve_freeze(struct sandbox *sandbox, struct error *err) {
	if (sync_with_init(sandbox, err) < 0)
		return -1;
	if (!sandbox->has_processes || stop_processes(sandbox, 0))
		return 0;
	error_set(err, ERROR_HOST, "the session's processes cannot be paused, so nothing was written");
	return error_hint(err,
	                  "end any debugger in it, or run agentrun session stop; then apply again");
}

void serve_thaw(struct sandbox *sandbox) {
	freezer_end(&sandbox->notifier.freezer);
}

int serve_root(const struct sandbox *sandbox) {
	return sandbox->handles.fds[HANDLE_ROOT];
}
