/* cpus.h: chooses the CPUs that a run sees. Runs in: the supervisor. */
#pragma once

#include <sched.h>
#include <stdint.h>

#include "base/error.h"

/* `count` of `allowed`, or all of them if there are fewer, going round from `first`. */
cpu_set_t cpus_pick(const cpu_set_t *allowed, size_t first, size_t count);
/* Moves a new child off the supervisor's CPU, where the scheduler may leave it waiting. */
void cpus_send_elsewhere(pid_t child);
/* Enough of the caller's CPUs for *millicpus, which is lowered if the caller has too few. */
int cpus_choose(uint64_t *millicpus, cpu_set_t *chosen, struct error *err);
/* Pins the caller to the CPU that it is on. Unless it returns false, `before` undoes that. */
bool cpus_stay_here(cpu_set_t *before);
/* A line as sysfs has it, such as 00000001,00000003. The caller frees it. */
char *cpus_mask(const cpu_set_t *cpus);
