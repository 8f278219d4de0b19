/* throttle.h: enforces --net-rate and --net-max across all of a run's connections.
 * Runs in: the gateway. A connection transfers its share, then waits as long as a link of that rate
 * would stay busy, so connections take turns. */
#pragma once

#include "spec/egress_log.h"

enum direction { OUTWARD, INWARD };

struct throttle {
	uint64_t rate, left;
	size_t sharers;
	int64_t free_at[2];
	struct egress_log *egress;
};

/* One connection's state in the throttle. */
struct lane {
	struct throttle *throttle;
	struct attempt *record;
	int64_t resume_at[2];
	int64_t wake_at; /* when a postponed transfer may be retried, or 0 */
};

void throttle_join(struct throttle *throttle, struct attempt *record, struct lane *lane);
/* throttle_allow returns how many of `wanted` bytes may be transferred now; throttle_spend records
 * a transfer. `lane` is NULL for a socket that is not throttled. */
size_t throttle_allow(struct lane *lane, enum direction direction, size_t wanted);
void throttle_spend(struct lane *lane, enum direction direction, size_t size);
