#include "net/gateway/throttle.h"

#include <sys/param.h>

#include "base/clock.h"

#define BURST (20 * MILLISECOND)
enum { TURNS_PER_SECOND = 50 };

void throttle_join(struct throttle *throttle, struct attempt *record, struct lane *lane) {
	/* Start behind the existing connections, or a program could exceed the rate by opening new
	 * ones. */
	*lane = (struct lane){ throttle, record,
		                   .resume_at = { throttle->free_at[0], throttle->free_at[1] } };
}

size_t throttle_allow(struct lane *lane, enum direction direction, size_t wanted) {
	if (!lane)
		return wanted;
	const struct throttle *throttle = lane->throttle;
	const int64_t resume_at = lane->resume_at[direction];
	if (clock_now() < resume_at) {
		lane->wake_at = lane->wake_at ? MIN(lane->wake_at, resume_at) : resume_at;
		return 0;
	}
	const uint64_t share = throttle->rate / TURNS_PER_SECOND / throttle->sharers + 1;
	return MIN(MIN(wanted, share), throttle->left);
}

void throttle_spend(struct lane *lane, enum direction direction, size_t size) {
	if (!lane)
		return;
	struct throttle *throttle = lane->throttle;
	const int64_t earliest = clock_now() - BURST;
	const int64_t cost = (int64_t)(size * (uint64_t)SECOND / throttle->rate);
	lane->resume_at[direction] = throttle->free_at[direction] =
		MAX(throttle->free_at[direction], earliest) + cost;
	*(direction == OUTWARD ? &lane->record->sent : &lane->record->received) += size;
	throttle->left -= size;
	throttle->egress->hit_net_max = throttle->left == 0;
}
