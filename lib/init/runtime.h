/* runtime.h: starts a back end's runtime and its guest. Runs in: init, unprivileged. */
#pragma once

#include "base/buffer.h"
#include "init/init_state.h"
#include "seccomp/filter.h"

/* Returns once the guest's init is ready. `filter` is sent for the guest to load. */
int runtime_start(const struct init_state *init, const struct filter *filter, struct error *err);
/* As commands_serve or jobs_serve, but the commands run in the guest: see init/proxy/proxy.h. */
int runtime_serve(const struct init_state *init, struct error *err);
