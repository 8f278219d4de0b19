/* privileges.h: who init is, and giving up what it may do. Runs in: init. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

int privileges_reset_signals(struct error *err);
/* In a user namespace that it has just made. Returns -1 with errno set. */
int privileges_map_self(int inner_id, int outer_id);
/* Takes the sandbox's ids, hides init's memory, and ties init's life to the supervisor's. */
int privileges_become_user(bool drop_groups, struct error *err);
/* Rules out gaining anything by execve, and leaves init what it has. */
int privileges_bound(struct error *err);
/* Empties the other capability sets, for good. */
int privileges_drop(struct error *err);
/* All of those, for a guest's init. Under gVisor it already has the sandbox's ids. */
int privileges_leave_guests_root(bool is_machine, struct error *err);
