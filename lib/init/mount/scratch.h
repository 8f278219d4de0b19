/* scratch.h: the caps of the run's one tmpfs. They lie on top of what set-up has used, so that the
 * program gets exactly what was asked for. `inside` is any folder of it.
 * Runs in: init, privileged; and for a warm sandbox, its supervisor, which owns the namespace. */
#pragma once

#include "base/error.h"
#include "spec/limits.h"

/* Returns the handle that the other two take. */
int scratch_open_control(const char *mount_point, struct error *err);
int scratch_cap(int control, int inside, const struct limits *limits, struct error *err);
int scratch_lift_caps(int control, struct error *err);
