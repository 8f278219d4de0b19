/* answer.c: answers refused calls and packets, and records those of a guest, at a rate that a flood
 * cannot raise. */
#include <sys/param.h>

#include "base/clock.h"
#include "sandbox/state.h"

/* After a burst allowance of 20 ms, each answer is followed by a pause of 10 times its CPU time. A
 * flood thus slows the program instead of using up a host CPU. */
#define ANSWER_BURST (20 * MILLISECOND)
enum { PAUSE_FACTOR = 10 };

static void pause_after(struct sandbox *sandbox, int64_t cpu_before) {
	sandbox->next_answer = MAX(sandbox->next_answer, clock_now() - ANSWER_BURST) +
	                       PAUSE_FACTOR * (clock_cpu() - cpu_before);
}

int sandbox_answer(struct sandbox *sandbox, int fd, struct error *err) {
	const int64_t before = clock_cpu();
	int outcome = 0;
	if (fd == sandbox->notifier.listener)
		outcome = notify_serve(&sandbox->notifier, &sandbox->report.denied, err);
	else
		offline_packets_serve(fd, &sandbox->report.egress);
	pause_after(sandbox, before);
	return outcome;
}

/* With a grant the gateway owns the log, and the guest has nothing to add. */
static void record_packet(struct sandbox_report *report, const struct refused_packet *kept) {
	struct packet packet;
	if (report->enforced.has_gateway ||
	    !packets_parse_attempt((struct reader){ kept->bytes, kept->size }, &packet))
		return;
	offline_packets_record(&packet, &report->egress);
	report->egress->omitted += kept->lost;
}

void sandbox_add_guests_hits(const struct guest_caps *guest, bool hit[LIMIT_COUNT]) {
	hit[LIMIT_MEMORY] |= guest->memory != 0;
	hit[LIMIT_PIDS] |= guest->pids != 0;
	hit[LIMIT_DISK] |= guest->disk != 0;
	hit[LIMIT_INODES] |= guest->inodes != 0;
}

void sandbox_record(struct sandbox *sandbox, const struct message *observation) {
	const int64_t before = clock_cpu();
	if (observation->kind == MESSAGE_REFUSED) {
		notify_record(&sandbox->notifier, &sandbox->report.denied, &observation->call);
	} else if (observation->kind == MESSAGE_PACKET) {
		record_packet(&sandbox->report, &observation->packet);
	} else {
		sandbox_add_guests_hits(&observation->caps, sandbox->report.hit);
		sandbox->process.guests_peak = observation->caps.memory_peak;
	}
	pause_after(sandbox, before);
}

int sandbox_channel_interest(const struct sandbox *sandbox) {
	const bool is_throttled = clock_now() < sandbox->next_answer;
	return is_throttled && sandbox->spec->runtime.has_own_kernel ? -1 : sandbox->channel;
}
