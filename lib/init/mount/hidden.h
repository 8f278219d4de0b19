/* hidden.h: makes the paths of the policy's base.hide look empty. Runs in: init, privileged.
 *
 * One in a system tree is covered by that tree's overlay, where the kernel allows it. Any other
 * gets a mount of its own. */
#pragma once

#include "init/init_state.h"

#define HIDDEN_LAYERS "hidden"

/* Makes the top layer for each system tree of the plan, at its path beneath HIDDEN_LAYERS. */
int hidden_make_layers(struct init_state *init, struct error *err);
/* Mounts over the hidden paths in the folder `within` that no layer covers. `top` is as in
 * place.h. */
int hidden_cover(const struct init_state *init, const char *top, const char *within,
                 struct error *err);
