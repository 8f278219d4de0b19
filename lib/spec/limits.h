/* limits.h: the caps of one run. */
#pragma once

#include <stdint.h>

struct limits {
	uint64_t timeout_ms;  /* 0 for none, which only a shell has */
	uint64_t cpu_time_ms; /* 0 for none */
	uint64_t millicpus;
	uint64_t memory;
	uint64_t pids;
	uint64_t disk;
	uint64_t inodes;
	uint64_t max_output;
	uint64_t net_rate; /* bytes a second, each way */
	uint64_t net_max;  /* both ways together */
};
