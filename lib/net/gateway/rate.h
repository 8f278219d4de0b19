/* rate.h: a token bucket. It limits a flood, and unlike a total it never runs out for good.
 * Runs in: the gateway. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/param.h>

/* A zeroed bucket is full. */
struct rate {
	int64_t full_at;
};

/* Takes a token, if there is one. The bucket holds `burst`, and gains one each `interval`. */
static inline bool rate_take(struct rate *rate, int64_t burst, int64_t interval, int64_t now) {
	const int64_t full_at = MAX(rate->full_at, now) + interval;
	if (full_at - now > burst * interval)
		return false;
	rate->full_at = full_at;
	return true;
}
