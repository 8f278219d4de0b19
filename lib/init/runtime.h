/* runtime.h: starts a back end's runtime and its guest. Runs in: init. */
#pragma once

#include "base/buffer.h"
#include "init/init_state.h"
#include "seccomp/filter.h"

/* A jailed runtime starts here, while init still has its capabilities. Any other starts below. */
int runtime_spawn_jailed(const struct init_state *init, struct error *err);
/* Returns once the guest's init is ready, and adds what that says to init->readiness. The guest
 * loads `filter` if it can have a listener, and else `twin`. */
int runtime_start(struct init_state *init, const struct filter *filter, const struct filter *twin,
                  struct error *err);
/* As commands_serve or jobs_serve, but the commands run in the guest: see init/proxy/proxy.h. */
int runtime_serve(const struct init_state *init, struct error *err);
