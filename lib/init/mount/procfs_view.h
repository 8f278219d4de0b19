/* procfs_view.h: the files from which programs learn how much machine they have, rewritten to agree
 * with the caps, so that default heaps and thread pools fit. They inform and enforce nothing.
 * Runs in: init; and the supervisor, to revise those of a warm sandbox. */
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

/* Fills base/sys/ and covers/ in the stage, and adds what covers a file of /proc to `plan`. */
int procfs_view_describe(const struct procfs_view *machine, struct buffer *plan, struct error *err);
/* Rewrites those in the folder `covers` that tell of memory. */
int procfs_view_revise(const struct limits *limits, int covers, struct error *err);
