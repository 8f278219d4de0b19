/* runtime.h: starts a stronger kind's runtime, and stands in for its guest. Runs in: init,
 * unprivileged. The guest is hostile: its frames are bounded, and its reports checked. */
#pragma once

#include "base/buffer.h"
#include "init/init_state.h"

/* Returns once the guest's init is ready. `filter` is for that to load. */
int runtime_start(const struct sandbox *box, const struct filter *filter, struct error *err);
/* In program_run's place. */
int runtime_run(const struct sandbox *box, struct ending *ending, struct error *err);
