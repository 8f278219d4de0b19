/* create.h: starts init, and gives it what only the outside can: its ids and its cgroups.
 * Runs in: the supervisor, at the moments that launch.c chooses. */
#pragma once

#include "sandbox/state.h"

int create_init(struct sandbox *sandbox, struct error *err);
int create_give_identity(struct sandbox *sandbox, struct error *err);
/* Unless they have been made: the next step does this too. */
int create_make_cgroups(struct sandbox *sandbox, struct error *err);
int create_order_build(struct sandbox *sandbox, struct error *err);
/* For a warm sandbox, only the workspace can be copied as late as the request comes. */
int create_check_mounts(const struct sandbox_spec *spec, const enum share_method *methods,
                        struct error *err);
