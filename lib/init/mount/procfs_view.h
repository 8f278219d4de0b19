/* procfs_view.h: replacements for the /proc and /sys files that report memory and CPUs. They show
 * the run's caps, so that default heaps and thread pools fit. They enforce nothing.
 * Runs in: init; and the supervisor, to update those of a warm sandbox. */
#pragma once

#include <sched.h>

#include "base/buffer.h"
#include "base/error.h"
#include "spec/limits.h"

struct procfs_view {
	struct limits limits;
	cpu_set_t cpus;
	bool has_cgroup2;
};

/* Writes the files into base/sys/ and covers/ in the stage, and adds a PLAN_COVER entry to `plan`
 * for each one that replaces a file of /proc. */
int procfs_view_describe(const struct procfs_view *machine, struct buffer *plan, struct error *err);
/* Rewrites the files in the folder `covers` that report the memory cap. */
int procfs_view_revise(const struct limits *limits, int covers, struct error *err);
