#include "seccomp/prune.h"

#include <linux/filter.h>
#include <stdbool.h>
#include <stdint.h>

#define LOAD (BPF_LD | BPF_W | BPF_ABS)
enum { IDLE_TEST_STEPS = 3 };

/* libseccomp tests the high half of an argument even under a mask of zero. That always passes, and
 * the load of the low half follows. */
static bool begins_idle_test(const struct sock_filter *step, size_t left) {
	return left > IDLE_TEST_STEPS && step[0].code == LOAD &&
	       step[1].code == (BPF_ALU | BPF_AND | BPF_K) && step[1].k == 0 &&
	       step[2].code == (BPF_JMP | BPF_JEQ | BPF_K) && step[2].k == 0 && step[2].jt == 0 &&
	       step[3].code == LOAD;
}

/* `places` maps each old instruction index to its new one. A removed instruction maps to the next
 * one that is kept. */
static struct sock_filter retarget(struct sock_filter step, const size_t *places) {
	if (step.code == (BPF_JMP | BPF_JA)) {
		step.k = (uint32_t)(places[1 + step.k] - places[1]);
	} else if (BPF_CLASS(step.code) == BPF_JMP) {
		step.jt = (uint8_t)(places[1 + step.jt] - places[1]);
		step.jf = (uint8_t)(places[1 + step.jf] - places[1]);
	}
	return step;
}

void prune_filter(struct buffer *code) {
	struct sock_filter *steps = (void *)code->data;
	const size_t length = code->size / sizeof *steps;
	auto_free size_t *places = xrealloc(NULL, length + 1, sizeof *places);
	places[0] = 0;
	for (size_t i = 0, next_kept = 0; i < length; i++) {
		if (begins_idle_test(&steps[i], length - i))
			next_kept = i + IDLE_TEST_STEPS;
		places[i + 1] = places[i] + (i >= next_kept);
	}
	for (size_t i = 0; i < length; i++)
		if (places[i + 1] > places[i])
			steps[places[i]] = retarget(steps[i], &places[i]);
	buffer_cut(code, places[length] * sizeof *steps);
}
