/* scratch.h: the caps of the run's one tmpfs. They are added to what set-up has already used, so
 * that the program gets exactly what was asked for. `inside` is any folder of it.
 * Runs in: init, privileged; and for a warm sandbox, its supervisor, which owns the namespace. */
#pragma once

#include "base/error.h"
#include "spec/limits.h"

/* Returns the fspick(2) descriptor that the other two functions take as `control`. */
int scratch_open_control(const char *mount_point, struct error *err);
int scratch_cap(int control, int inside, const struct limits *limits, struct error *err);
int scratch_lift_caps(int control, struct error *err);
