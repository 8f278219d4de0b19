/* unused.h: finds the options that can have no effect. Runs in: the supervisor. */
#pragma once

#include "config/options.h"

/* Adds a warning if the rest of `request` leaves `option` nothing to do. Call it for what the
 * caller gave, and not for a policy's settings, which are meant for many kinds of run. */
void unused_warn(struct request *request, const struct option_row *option);
