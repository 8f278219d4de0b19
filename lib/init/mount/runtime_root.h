/* runtime_root.h: builds the root in which a back end's runtime runs. It has the
 * host's programs, read-only, and the guest's root at /guest. The guest sees only the latter.
 * Runs in: init, privileged, in the stage. */
#pragma once

#include "init/init_state.h"

/* Call it after the guest's root is complete. */
int runtime_root_make(struct init_state *init, struct error *err);
