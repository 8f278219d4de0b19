#include <signal.h>
#include <sys/param.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "supervise/cgroup_caps.h"
#include "supervise/notify.h"
#include "supervise/supervisor.h"
#include "supervise/tree.h"

/* Init's report brings the usage of what it reaped, and is worth a short wait. */
#define STOP_GRACE (500 * MILLISECOND)
/* A flood of refused calls slows the program down instead of costing the host a CPU. */
#define ANSWER_PERIOD (10 * MILLISECOND)
enum { ANSWERS_PER_PERIOD = 100 };

enum slot { SLOT_CHANNEL, SLOT_LISTENER, SLOT_STDIN, SLOT_STDOUT, SLOT_STDERR, SLOT_COUNT };

struct answer_budget {
	int left;
	int64_t renewal;
};

/* Init shares a CPU with the program and may wait long for its turn, so the kills come from here.
 */
static void stop(struct supervisor *run) {
	struct error unheard; /* An init that is gone needs no telling. */
	run->stopped_at = clock_now();
	channel_send(run->channel, &(struct message){ .kind = MESSAGE_STOP }, NULL, &unheard);
	tree_kill(run->meter.proc);
	cgroup_caps_lift_rate(&run->cgroup);
}

static int enforce(struct supervisor *run, struct error *err) {
	const struct result *result = run->result;
	const int64_t now = clock_now();
	if (now < result->deadline && now >= run->meter.next_sample &&
	    meter_sample(&run->meter, err) < 0)
		return -1;
	if (now >= result->deadline || cancel_signal() || result->hit[LIMIT_MEMORY] ||
	    result->hit[LIMIT_CPU_TIME])
		stop(run);
	return 0;
}

/* Returns 1 once init has no more to say. */
static int hear_init(struct supervisor *run, struct error *err) {
	struct message message;
	if (channel_receive(run->channel, &message, NULL, err) < 0)
		return err->errnum == EPIPE ? 1 : -1;
	if (message.kind == MESSAGE_COMPILED) {
		run->result->phase = PHASE_RUN;
		return 0;
	}
	if (message.kind == MESSAGE_ENDED) {
		run->ending = message.ending;
		run->has_ending = true;
		return 1;
	}
	*err = message.failure.error;
	error_sanitize(err);
	return -1;
}

static int wait_for_events(const struct supervisor *run, struct answer_budget *budget,
                           struct pollfd *slots, struct error *err) {
	const int64_t now = clock_now();
	if (now >= budget->renewal)
		*budget = (struct answer_budget){ ANSWERS_PER_PERIOD, now + ANSWER_PERIOD };
	slots[SLOT_CHANNEL] = (struct pollfd){ run->channel, POLLIN, 0 };
	slots[SLOT_LISTENER] = (struct pollfd){ budget->left > 0 ? run->listener : -1, POLLIN, 0 };
	slots[SLOT_STDIN] = input_interest(&run->input);
	slots[SLOT_STDOUT] = output_interest(&run->outputs[0]);
	slots[SLOT_STDERR] = output_interest(&run->outputs[1]);

	int64_t wake = run->stopped_at ? run->stopped_at + STOP_GRACE
	                               : MIN(run->result->deadline, run->meter.next_sample);
	if (budget->left == 0)
		wake = MIN(wake, budget->renewal);
	const struct timespec left = clock_until(wake);
	if (ppoll(slots, SLOT_COUNT, &left, NULL) < 0 && errno != EINTR)
		return error_host(err, "wait for the program");
	return 0;
}

static int serve(struct supervisor *run, struct answer_budget *budget, const struct pollfd *slots,
                 struct error *err) {
	if (slots[SLOT_LISTENER].revents & POLLIN) {
		budget->left--;
		if (notify_serve(run->listener, &run->emulator, &run->result->denied, err) < 0)
			return -1;
	}
	if (slots[SLOT_STDIN].revents)
		input_move(&run->input);
	for (int i = 0; i < 2; i++)
		if (slots[SLOT_STDOUT + i].revents)
			output_move(&run->outputs[i]);
	return slots[SLOT_CHANNEL].revents ? hear_init(run, err) : 0;
}

int supervisor_watch(struct supervisor *run, struct error *err) {
	struct answer_budget budget = { 0 };
	for (;;) {
		struct pollfd slots[SLOT_COUNT];
		const int outcome =
			wait_for_events(run, &budget, slots, err) < 0 ? -1 : serve(run, &budget, slots, err);
		if (outcome != 0)
			return outcome < 0 ? -1 : 0;
		if (!run->stopped_at && enforce(run, err) < 0)
			return -1;
		if (run->stopped_at && clock_now() >= run->stopped_at + STOP_GRACE)
			return 0;
	}
}
