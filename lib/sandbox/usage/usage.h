/* usage.h: samples what a run uses, and notes the caps that it reaches. Where there is no cgroup
 * this is the watchdog, and the only thing that enforces memory and CPU time.
 * Runs in: the supervisor. */
#pragma once

#include "sandbox/cgroup/cgroup.h"

struct usage_sampler {
	const struct cgroup *cgroup;
	struct result *result; /* gives the limits, and takes the usage and the hits */
	const struct request *request;
	int scratch, proc;
	int guests_memory; /* a runtime's file, for the watchdog; or -1 */
	dev_t device;      /* of the capped tmpfs */
	int64_t disk_at_start, cpu_at_start;
	int64_t next_sample;
};

/* Just before the program starts, so that set-up is not counted. */
int usage_start(struct usage_sampler *sampler, struct error *err);
int usage_sample(struct usage_sampler *sampler, struct error *err);
/* Once every process is dead. */
void usage_finish(struct usage_sampler *sampler);
