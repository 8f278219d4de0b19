/* sockets.h: the memory in the sandbox's socket buffers. It is in no process's RSS, and cgroup v1
 * does not charge TCP and UDP buffers to the memory limit.
 * Runs in: the supervisor. */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct socket_memory {
	int64_t queued; /* in TCP and UDP sockets */
	int64_t others; /* how many other sockets there are, whose queues /proc does not show */
};

/* `proc` is the sandbox's /proc. Listing the queues takes a millisecond, so `queued` is left at 0
 * while the whole host has fewer than `negligible` bytes in TCP and UDP buffers. */
int sockets_measure(int proc, int64_t negligible, struct socket_memory *sum, struct error *err);
