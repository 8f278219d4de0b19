/* processes.h: the sandbox's processes, as its own /proc shows them. Runs in: the supervisor.
 * Processes come and go during a scan, and choose their own names. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

struct processes_memory {
	int64_t private_bytes; /* anonymous pages and page tables */
	int64_t shared_bytes;  /* shared anonymous memory */
	int64_t pipes;         /* of the processes that have many descriptors */
	int64_t tasks;
};

/* Sums over everything but init. Unless `exact`, a page that forks share counts once for each, and
 * every descriptor as a pipe and every mapped file of the tmpfs `scratch` as shared memory; being
 * exact means walking their tables. */
int processes_memory(int proc, dev_t scratch, bool exact, struct processes_memory *sum,
                     struct error *err);
/* The CPU time of the living and of those that they or init waited for. */
int processes_cpu_time(int proc, int64_t *sum, struct error *err);
/* Opens a file that some process has open, and whose name starts so; or returns -1. */
int processes_open_file(int proc, const char *target);
/* Sends SIGKILL to everything but init, oldest first. */
void processes_kill(int proc);
