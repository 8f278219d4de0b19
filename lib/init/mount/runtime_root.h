/* runtime_root.h: the root of a stronger kind's runtime: the host's programs, read-only, with the
 * guest's root beneath it. The guest sees only that. Runs in: init, privileged, in the stage. */
#pragma once

#include "init/init_state.h"

/* Once the guest's root is finished. */
int runtime_root_make(struct init_state *init, struct error *err);
