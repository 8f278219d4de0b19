/* wait.c: the supervisor's event loop while a command runs, and the command's result. */
#include <signal.h>
#include <sys/param.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "sandbox/cgroup/cgroup_caps.h"
#include "sandbox/state.h"
#include "sandbox/usage/processes.h"
#include <sys/wait.h>

/* How long to wait for EXITED after a kill. It carries the usage of what init reaped. */
#define KILL_GRACE (500 * MILLISECOND)

enum slot {
	SLOT_CHANNEL,
	SLOT_LISTENER,
	SLOT_STDIN,
	SLOT_STDOUT,
	SLOT_STDERR,
	SLOT_OFFLINE,
	SLOT_COUNT = SLOT_OFFLINE + OFFLINE_SOCKETS,
};

bool sandbox_must_end(const struct sandbox *sandbox) {
	const struct sandbox_report *report = &sandbox->report;
	return clock_now() >= report->deadline || cancel_signal() || report->hit[LIMIT_MEMORY] ||
	       report->hit[LIMIT_CPU_TIME];
}

/* Init shares a CPU with the program and may wait long for its turn, so the supervisor sends the
 * signals itself. */
static void kill_command(struct sandbox *sandbox) {
	struct error ignored; /* Init may be gone already. */
	sandbox->process.killed_at = clock_now();
	channel_send(sandbox->channel, &(struct message){ .kind = MESSAGE_KILL }, NULL, &ignored);
	processes_kill(sandbox->sampler.proc);
	cgroup_caps_lift_rate(&sandbox->cgroup);
}

static int enforce(struct sandbox *sandbox, struct error *err) {
	const int64_t now = clock_now();
	if (now < sandbox->report.deadline && now >= sandbox->sampler.next_sample &&
	    (usage_sample(&sandbox->sampler, err) < 0 ||
	     mask_layer_update(&sandbox->files.masks, sandbox->files.host.top, sandbox->spec,
	                       &sandbox->identity, err) < 0))
		return -1;
	/* The kernel sends SIGHUP only for a controlling terminal, and a shell has no deadline. */
	if (sandbox->spec->has_terminal && sandbox->process.stdio->input.source < 0)
		raise(SIGHUP);
	if (sandbox_must_end(sandbox))
		kill_command(sandbox);
	return 0;
}

/* Returns 1 once the command has ended or stopped, or init is gone. */
static int handle_init(struct sandbox *sandbox, struct error *err) {
	struct process *process = &sandbox->process;
	struct message message;
	if (channel_receive(sandbox->channel, &message, NULL, err) < 0)
		return err->errnum == EPIPE ? 1 : -1;
	if (message_is_observation(&message)) {
		sandbox_record(sandbox, &message);
		return 0;
	}
	switch (message.kind) {
	case MESSAGE_REBUILT:
		return notify_resume(&sandbox->notifier, message.is_intact, err);
	case MESSAGE_STOPPED:
		process->is_stopped = process->killed_at == 0;
		return 1;
	case MESSAGE_EXITED:
		process->ending = message.ending;
		process->has_exited = true;
		return 1;
	default:
		*err = message.failure.error;
		error_sanitize(err);
		return -1;
	}
}

static int wait_for_events(const struct sandbox *sandbox, struct pollfd *slots, struct error *err) {
	const struct stdio *stdio = sandbox->process.stdio;
	const bool is_throttled = clock_now() < sandbox->next_answer;
	slots[SLOT_CHANNEL] = (struct pollfd){ sandbox_channel_interest(sandbox), POLLIN, 0 };
	slots[SLOT_LISTENER] = (struct pollfd){
		is_throttled || sandbox->notifier.is_waiting ? -1 : sandbox->notifier.listener, POLLIN, 0
	};
	slots[SLOT_STDIN] = input_interest(&stdio->input);
	slots[SLOT_STDOUT] = output_interest(&stdio->outputs[0]);
	slots[SLOT_STDERR] = output_interest(&stdio->outputs[1]);
	for (int i = 0; i < OFFLINE_SOCKETS; i++)
		slots[SLOT_OFFLINE + i] =
			(struct pollfd){ is_throttled ? -1 : sandbox->offline_sockets[i], POLLIN, 0 };

	int64_t wake = sandbox->process.killed_at
	                   ? sandbox->process.killed_at + KILL_GRACE
	                   : MIN(sandbox->report.deadline, sandbox->sampler.next_sample);
	if (is_throttled)
		wake = MIN(wake, sandbox->next_answer);
	const struct timespec left = clock_until(wake);
	if (ppoll(slots, SLOT_COUNT, &left, NULL) < 0 && errno != EINTR)
		return error_host(err, "wait for the program");
	return 0;
}

static int serve(struct sandbox *sandbox, const struct pollfd *slots, struct error *err) {
	struct stdio *stdio = sandbox->process.stdio;
	if ((slots[SLOT_LISTENER].revents & POLLIN) &&
	    sandbox_answer(sandbox, slots[SLOT_LISTENER].fd, err) < 0)
		return -1;
	if (slots[SLOT_LISTENER].revents == POLLHUP) /* A forked program has its filter to itself. */
		drop_fd(&sandbox->notifier.listener);
	for (int slot = SLOT_OFFLINE; slot < SLOT_COUNT; slot++)
		if (slots[slot].revents)
			sandbox_answer(sandbox, slots[slot].fd, err);
	stdio_move(stdio, &slots[SLOT_STDIN]);
	return slots[SLOT_CHANNEL].revents ? handle_init(sandbox, err) : 0;
}

static int run_loop(struct sandbox *sandbox, struct error *err) {
	for (;;) {
		struct pollfd slots[SLOT_COUNT];
		const int outcome =
			wait_for_events(sandbox, slots, err) < 0 ? -1 : serve(sandbox, slots, err);
		if (outcome != 0)
			return outcome < 0 ? -1 : 0;
		if (!sandbox->process.killed_at && enforce(sandbox, err) < 0)
			return -1;
		if (sandbox->process.killed_at && clock_now() >= sandbox->process.killed_at + KILL_GRACE)
			return 0;
	}
}

static void measure(struct sandbox *sandbox) {
	const struct process *process = &sandbox->process;
	const struct ending *ending = &process->ending;
	struct usage *usage = &sandbox->report.usage;
	const int64_t end = process->killed_at ? MIN(process->killed_at, ending->at) : ending->at;
	usage->wall = end - sandbox->report.started_at;
	usage->max_rss = MAX(usage->max_rss, ending->max_rss);
	usage->cpu = MAX(usage->cpu, ending->cpu_time); /* A cgroup's count replaces this. */
	usage_finish(&sandbox->sampler);
	sandbox_add_guests_hits(&ending->guest, sandbox->report.hit);
	sandbox->report.left_processes = ending->left_processes;
	const int64_t guests_peak = MAX(ending->guest.memory_peak, process->guests_peak);
	if (guests_peak > 0)
		usage_note_peak(&sandbox->sampler, guests_peak);
}

struct command_result sandbox_result_of_exit(int status) {
	if (WIFSIGNALED(status))
		return (struct command_result){ .status = STATUS_SIGNALED, .signal = WTERMSIG(status) };
	return (struct command_result){ .status = WEXITSTATUS(status) == 0 ? STATUS_OK : STATUS_FAILED,
		                            .exit_code = WEXITSTATUS(status) };
}

/* The status depends only on what the kernel reports and what the supervisor did, never on the
 * program's output. */
static struct command_result result_of(const struct process *process,
                                       struct sandbox_report *report) {
	const int status = process->ending.wait_status;
	const bool was_killed = process->killed_at && process->ending.at >= process->killed_at;
	if (report->hit[LIMIT_MEMORY])
		return (struct command_result){ .status = STATUS_MEMORY_LIMIT };
	if (report->hit[LIMIT_CPU_TIME] && (was_killed || status == SIGKILL))
		return (struct command_result){ .status = STATUS_CPU_LIMIT };
	if (was_killed && process->killed_at < report->deadline)
		return (struct command_result){ .status = STATUS_CANCELLED, .signal = cancel_signal() };
	if (process->ending.at >= report->deadline) {
		report->hit[LIMIT_TIMEOUT] = true;
		return (struct command_result){ .status = STATUS_TIMEOUT };
	}
	return sandbox_result_of_exit(status);
}

int sandbox_wait(struct sandbox *sandbox, struct command_result *result, struct error *err) {
	struct process *process = &sandbox->process;
	const int outcome = process->killed_at ? 0 : run_loop(sandbox, err);
	if (outcome == 0 && process->is_stopped) {
		*result = (struct command_result){ .is_stopped = true };
		return 0;
	}
	if (process->has_exited) {
		notify_abandon(&sandbox->notifier, true);
	} else {
		process->ending =
			(struct ending){ .wait_status = SIGKILL, clock_now(), NOT_MEASURED, NOT_MEASURED };
		sandbox_kill_init(sandbox);
	}
	measure(sandbox);
	if (outcome == 0)
		*result = result_of(process, &sandbox->report);
	return outcome;
}
