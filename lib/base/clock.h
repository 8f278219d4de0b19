/* clock.h: monotonic time in nanoseconds. The supervisor and init read the same clock. */
#pragma once

#include <stdint.h>
#include <sys/time.h>
#include <time.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

static inline int64_t clock_read(clockid_t clock) {
	struct timespec now = { 0 };
	clock_gettime(clock, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

static inline int64_t clock_now(void) {
	return clock_read(CLOCK_MONOTONIC);
}

/* The CPU time that this thread has used. */
static inline int64_t clock_cpu(void) {
	return clock_read(CLOCK_THREAD_CPUTIME_ID);
}

/* The time left until `moment`, or zero once it has passed. */
static inline struct timespec clock_until(int64_t moment) {
	const int64_t left = moment - clock_now();
	return left > 0 ? (struct timespec){ left / SECOND, left % SECOND } : (struct timespec){ 0 };
}

static inline struct timeval clock_interval_until(int64_t moment) {
	const struct timespec left = clock_until(moment);
	return (struct timeval){ left.tv_sec, left.tv_nsec / MICROSECOND };
}
