/* lay_out.h: fills init's staging tmpfs with the part of the root that is this sandbox's own, or
 * with all of it if there is no cached layer. Runs in: the supervisor, as the sandbox's user. */
#pragma once

#include "spec/sandbox_spec.h"
#include <sched.h>

/* Adds to `plan`, which holds what root_cache_load added, and writes it to the stage. `limits` are
 * the program's. */
int lay_out_stage(int stage, const struct sandbox_spec *spec, const struct limits *limits,
                  const cpu_set_t *cpus, bool has_cache, struct buffer *plan, struct error *err);
