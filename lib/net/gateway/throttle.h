/* throttle.h: --net-rate and --net-max, over all of a run's connections. Runs in: the gateway.
 * A connection moves its share and then waits until the link would be free, so they take turns. */
#pragma once

#include "spec/egress_log.h"

enum direction { OUTWARD, INWARD };

struct throttle {
	uint64_t rate, left;
	size_t sharers;
	int64_t free_at[2];
	struct egress_log *egress;
};

/* One connection's part. */
struct lane {
	struct throttle *throttle;
	struct attempt *record;
	int64_t resume_at[2];
	int64_t wake_at; /* when a move that was put off can be made, or 0 */
};

void throttle_join(struct throttle *throttle, struct attempt *record, struct lane *lane);
/* How much of `wanted` may move now. Both take NULL for a socket that is not counted. */
size_t throttle_allow(struct lane *lane, enum direction direction, size_t wanted);
void throttle_spend(struct lane *lane, enum direction direction, size_t size);
