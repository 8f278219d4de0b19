/* usage.h: samples what a run uses, and notes the caps that it reaches. Where there is no cgroup
 * this is the watchdog, and the only thing that enforces memory and CPU time.
 * Runs in: the supervisor. */
#pragma once

#include "sandbox/cgroup/cgroup.h"
#include "spec/sandbox_spec.h"

struct usage_sampler {
	const struct cgroup *cgroup;
	struct sandbox_report *report; /* gives the limits, and takes the usage and the hits */
	const struct sandbox_spec *spec;
	int scratch, proc;
	int guests_memory; /* a runtime's file, for the watchdog; or -1 */
	dev_t device;      /* of the capped tmpfs */
	int64_t disk_at_start, cpu_at_start;
	int64_t next_sample;
	int peak_file;        /* the cgroup's peak since usage_restart_peaks, or -1 */
	int64_t earlier_peak; /* of an earlier command, in a counter that could not be reset */
};

/* Call it just before the first command, so that set-up is not counted. `has_processes` is for a
 * sandbox in which something has already run, whose CPU time is not counted either. */
int usage_start(struct usage_sampler *sampler, bool has_processes, struct error *err);
int usage_sample(struct usage_sampler *sampler, struct error *err);
/* Samples only the scratch space. */
void usage_check_scratch(struct usage_sampler *sampler);
/* Takes a last sample, once a command's processes are dead. */
void usage_finish(struct usage_sampler *sampler);
/* From now on, the peaks of memory are those of later commands. */
void usage_restart_peaks(struct usage_sampler *sampler, int64_t guests_peak);
/* Takes the value of a counter of the peak. */
void usage_note_peak(struct usage_sampler *sampler, int64_t peak);
