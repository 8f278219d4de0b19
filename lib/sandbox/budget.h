/* budget.h: the files from which programs learn how much machine they have, rewritten to agree
 * with the caps, so that default heaps and thread pools fit. They inform and enforce nothing.
 * Runs in: init; and the supervisor, to revise those of a warm sandbox. */
#pragma once

#include <sched.h>

#include "base/buffer.h"
#include "base/error.h"
#include "request/limits.h"

struct budget {
	struct limits limits;
	cpu_set_t cpus;
	bool has_cgroup2;
};

/* Fills base/sys/ and covers/ in the stage, and adds what covers a file of /proc to `parts`. */
int budget_describe(const struct budget *budget, struct buffer *parts, struct error *err);
/* Rewrites those in the folder `covers` that tell of memory. */
int budget_revise(const struct limits *limits, int covers, struct error *err);
