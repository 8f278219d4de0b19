/* sockets.h: the memory in the sandbox's socket buffers. No process's size shows it, and cgroup v1
 * does not count that of TCP and UDP. Runs in: the supervisor. */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct socket_memory {
	int64_t queued; /* in TCP and UDP sockets */
	int64_t others; /* how many other sockets there are, whose queues /proc does not show */
};

/* `proc` is the sandbox's. The queues read as 0 while the whole host has fewer than `negligible`
 * bytes in them, since listing them takes a millisecond. */
int sockets_measure(int proc, int64_t negligible, struct socket_memory *sum, struct error *err);
