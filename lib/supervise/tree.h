/* tree.h: the sandbox's processes, as its own /proc shows them. Runs in: the supervisor.
 * Processes come and go during a scan, and choose their own names. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct tree_memory {
	int64_t private_bytes; /* anonymous pages and page tables */
	int64_t shared_bytes;  /* mapped pages of tmpfs files and of shared anonymous memory */
	int64_t pipes;         /* of the processes that have many descriptors */
	int64_t tasks;
};

/* Sums over everything but init. Unless `exact`, a page that forks share counts once for each, and
 * every descriptor as a pipe; being exact means walking their tables. */
int tree_memory(int proc, bool exact, struct tree_memory *sum, struct error *err);
/* The CPU time of the living and of those that they or init waited for. */
int tree_cpu_time(int proc, int64_t *sum, struct error *err);
/* Sends SIGKILL to everything but init, oldest first. */
void tree_kill(int proc);
