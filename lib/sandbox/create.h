/* create.h: starts init, and does the steps that must be done from outside its namespaces: writing
 * its id maps and creating its cgroups.
 * Runs in: the supervisor, called from setup.c. */
#pragma once

#include "sandbox/state.h"

int create_init(struct sandbox *sandbox, struct error *err);
int create_give_identity(struct sandbox *sandbox, struct error *err);
int create_order_build(struct sandbox *sandbox, struct error *err);
/* Fails if a prestarted sandbox would need a copy of any grant but the workspace. Only the
 * workspace can be copied later, when the request arrives. */
int create_check_mounts(const struct sandbox_spec *spec, const enum share_method *methods,
                        struct error *err);
