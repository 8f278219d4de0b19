/* birth.h: starts init, and gives it what only the outside can: its ids and its cgroups.
 * Runs in: the supervisor, at the moments that launch.c chooses. */
#pragma once

#include "supervise/supervisor.h"

int birth_create_init(struct supervisor *run, struct error *err);
int birth_give_identity(struct supervisor *run, struct error *err);
/* Unless they have been made: the next step does this too. */
int birth_make_cgroups(struct supervisor *run, struct error *err);
int birth_order_build(struct supervisor *run, struct error *err);
/* For a warm sandbox, only the workspace can be copied as late as the request comes. */
int birth_check_mounts(const struct request *request, const enum share_method *methods,
                       struct error *err);
