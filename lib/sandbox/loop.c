#include <signal.h>
#include <sys/param.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "sandbox/cgroup/cgroup_caps.h"
#include "sandbox/supervisor.h"
#include "sandbox/usage/processes.h"

/* Init's report brings the usage of what it reaped, and is worth a short wait. */
#define STOP_GRACE (500 * MILLISECOND)
/* A flood of refused calls or packets slows the program down instead of costing the host a CPU:
 * past a short burst, each answer is followed by a rest of some times its cost. */
#define ANSWER_BURST (20 * MILLISECOND)
enum { REST_PER_ANSWER = 10 };

enum slot {
	SLOT_CHANNEL,
	SLOT_LISTENER,
	SLOT_STDIN,
	SLOT_STDOUT,
	SLOT_STDERR,
	SLOT_OFFLINE,
	SLOT_COUNT = SLOT_OFFLINE + OFFLINE_SOCKETS,
};

/* Init shares a CPU with the program and may wait long for its turn, so the kills come from here.
 */
static void stop(struct supervisor *run) {
	struct error unheard; /* An init that is gone needs no telling. */
	run->stopped_at = clock_now();
	channel_send(run->channel, &(struct message){ .kind = MESSAGE_STOP }, NULL, &unheard);
	processes_kill(run->sampler.proc);
	cgroup_caps_lift_rate(&run->cgroup);
}

static int enforce(struct supervisor *run, struct error *err) {
	const struct result *result = run->result;
	const int64_t now = clock_now();
	if (now < result->deadline && now >= run->sampler.next_sample &&
	    (usage_sample(&run->sampler, err) < 0 ||
	     mask_layer_update(&run->files.masks, run->files.host.top, run->request,
	                       &run->notifier.emulator.identity, err) < 0))
		return -1;
	/* Only a controlling terminal sends this itself, and a shell has no deadline to end it. */
	if (run->request->is_shell && run->input.source < 0)
		raise(SIGHUP);
	if (now >= result->deadline || cancel_signal() || result->hit[LIMIT_MEMORY] ||
	    result->hit[LIMIT_CPU_TIME])
		stop(run);
	return 0;
}

/* Returns 1 once init has no more to say. */
static int handle_init(struct supervisor *run, struct error *err) {
	struct message message;
	if (channel_receive(run->channel, &message, NULL, err) < 0)
		return err->errnum == EPIPE ? 1 : -1;
	if (message.kind == MESSAGE_COMPILED) {
		run->result->phase = PHASE_RUN;
		return 0;
	}
	if (message.kind == MESSAGE_PRELOADED) {
		run->is_preloaded = true;
		return 1;
	}
	if (message.kind == MESSAGE_REBUILT)
		return notify_resume(&run->notifier, message.is_intact, err);
	if (message.kind == MESSAGE_ENDED) {
		run->ending = message.ending;
		run->has_ending = true;
		return 1;
	}
	*err = message.failure.error;
	error_sanitize(err);
	return -1;
}

static int wait_for_events(const struct supervisor *run, struct pollfd *slots, struct error *err) {
	const bool is_resting = clock_now() < run->next_answer;
	slots[SLOT_CHANNEL] = (struct pollfd){ run->channel, POLLIN, 0 };
	slots[SLOT_LISTENER] =
		(struct pollfd){ is_resting || run->notifier.is_waiting ? -1 : run->notifier.listener,
		                 POLLIN, 0 };
	slots[SLOT_STDIN] = input_interest(&run->input);
	slots[SLOT_STDOUT] = output_interest(&run->outputs[0]);
	slots[SLOT_STDERR] = output_interest(&run->outputs[1]);
	for (int i = 0; i < OFFLINE_SOCKETS; i++)
		slots[SLOT_OFFLINE + i] =
			(struct pollfd){ is_resting ? -1 : run->offline_sockets[i], POLLIN, 0 };

	int64_t wake = run->stopped_at ? run->stopped_at + STOP_GRACE
	                               : MIN(run->result->deadline, run->sampler.next_sample);
	if (is_resting)
		wake = MIN(wake, run->next_answer);
	const struct timespec left = clock_until(wake);
	if (ppoll(slots, SLOT_COUNT, &left, NULL) < 0 && errno != EINTR)
		return error_host(err, "wait for the program");
	return 0;
}

static int answer(struct supervisor *run, int slot, struct error *err) {
	const int64_t before = clock_cpu(), earliest = clock_now() - ANSWER_BURST;
	int outcome = 0;
	if (slot == SLOT_LISTENER)
		outcome = notify_serve(&run->notifier, &run->result->denied, err);
	else
		offline_packets_serve(run->offline_sockets[slot - SLOT_OFFLINE], &run->result->egress);
	run->next_answer = MAX(run->next_answer, earliest) + REST_PER_ANSWER * (clock_cpu() - before);
	return outcome;
}

static int serve(struct supervisor *run, const struct pollfd *slots, struct error *err) {
	if ((slots[SLOT_LISTENER].revents & POLLIN) && answer(run, SLOT_LISTENER, err) < 0)
		return -1;
	for (int slot = SLOT_OFFLINE; slot < SLOT_COUNT; slot++)
		if (slots[slot].revents)
			answer(run, slot, err);
	terminal_follow_size(&run->terminal);
	if (slots[SLOT_STDIN].revents)
		input_move(&run->input);
	for (int i = 0; i < 2; i++)
		if (slots[SLOT_STDOUT + i].revents)
			output_move(&run->outputs[i]);
	return slots[SLOT_CHANNEL].revents ? handle_init(run, err) : 0;
}

int supervisor_watch(struct supervisor *run, struct error *err) {
	for (;;) {
		struct pollfd slots[SLOT_COUNT];
		const int outcome = wait_for_events(run, slots, err) < 0 ? -1 : serve(run, slots, err);
		if (outcome != 0)
			return outcome < 0 ? -1 : 0;
		if (!run->stopped_at && enforce(run, err) < 0)
			return -1;
		if (run->stopped_at && clock_now() >= run->stopped_at + STOP_GRACE)
			return 0;
	}
}
