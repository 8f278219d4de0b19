/* answer.c: answers refused calls and packets, at a rate that a flood cannot raise. */
#include <sys/param.h>

#include "base/clock.h"
#include "sandbox/state.h"

/* After a burst allowance of 20 ms, each answer is followed by a pause of 10 times its CPU time. A
 * flood thus slows the program instead of using up a host CPU. */
#define ANSWER_BURST (20 * MILLISECOND)
enum { PAUSE_FACTOR = 10 };

int sandbox_answer(struct sandbox *sandbox, int fd, struct error *err) {
	const int64_t before = clock_cpu(), earliest = clock_now() - ANSWER_BURST;
	int outcome = 0;
	if (fd == sandbox->notifier.listener)
		outcome = notify_serve(&sandbox->notifier, &sandbox->report.denied, err);
	else
		offline_packets_serve(fd, &sandbox->report.egress);
	sandbox->next_answer =
		MAX(sandbox->next_answer, earliest) + PAUSE_FACTOR * (clock_cpu() - before);
	return outcome;
}
