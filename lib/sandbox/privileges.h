/* privileges.h: who init is, and giving up what it may do. Runs in: init. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Takes the sandbox's ids, hides init's memory, and ties init's life to the supervisor's. */
int privileges_become_user(bool drop_groups, struct error *err);
/* Rules out gaining anything by execve, and leaves init what it has. */
int privileges_bound(struct error *err);
/* Empties the other capability sets, for good. */
int privileges_drop(struct error *err);
