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
	int64_t pipes;         /* counted only for processes with many descriptors */
	int64_t tasks;
};

/* Sums over all processes except init. Without `exact` it is a cheap overestimate: a page shared
 * after fork counts once per process, every descriptor counts as a pipe, and mapped files of the
 * tmpfs `scratch` count as shared memory. With `exact` it reads smaps and the descriptor tables. */
int processes_memory(int proc, dev_t scratch, bool exact, struct processes_memory *sum,
                     struct error *err);
/* The CPU time of the live processes, plus that of the children that they or init have reaped. */
int processes_cpu_time(int proc, int64_t *sum, struct error *err);
/* Opens, with O_PATH, a file that some process has open and whose /proc/PID/fd link starts with
 * `target`. Returns -1 if there is none. */
int processes_open_file(int proc, const char *target);
/* Sends SIGKILL to every process except init, in pid order. */
void processes_kill(int proc);
/* Kills the process that holds the most memory, unless one is dying already. Returns whether it
 * did. */
bool processes_kill_largest(int proc);
/* Init is left out of these three. */
size_t processes_count(int proc);
bool processes_are_stopped(int proc);
/* The space taken on `device` by files that are deleted but still open. */
int64_t processes_deleted_bytes(int proc, dev_t device);
