/* runtime.h: starts a back end's runtime, and is a proxy for its guest. Runs in: init,
 * unprivileged. The guest is hostile: its frames are bounded, and its reports checked. */
#pragma once

#include "base/buffer.h"
#include "init/init_state.h"
#include "seccomp/filter.h"

/* Returns once the guest's init is ready. `filter` is sent for the guest to load. */
int runtime_start(const struct init_state *init, const struct filter *filter, struct error *err);
/* As commands_serve, but forwards each command to the guest and relays its streams. */
int runtime_serve(const struct init_state *init, struct error *err);
