/* selection.h: which of a session's changes the paths of an order name. */
#pragma once

#include "service/session/order.h"

/* Drops the other changes from `set`. An order with no path names all of them. */
int selection_keep(const struct order *order, const struct worktree *host, struct change_set *set,
                   struct answer *answer);
/* Whether one of the order's paths is in a .git folder. */
bool selection_names_git(const struct order *order);
