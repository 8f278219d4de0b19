/* privileges.h: sets init's ids and drops its privileges. Runs in: init. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

int privileges_reset_signals(struct error *err);
/* Maps one uid and gid in the user namespace that the calling process has just created. Returns -1
 * with errno set. */
int privileges_map_self(int inner_id, int outer_id);
/* Takes the sandbox's ids, hides init's memory, and ties init's life to the supervisor's. */
int privileges_become_user(bool drop_groups, struct error *err);
/* Ensures that execve(2) can grant no privilege: sets no_new_privs and SECBIT_NOROOT, and empties
 * the bounding set. Init keeps its current capabilities. */
int privileges_bound(struct error *err);
/* Empties the other capability sets, for good. */
int privileges_drop(struct error *err);
/* For a template. The first makes CAP_SYS_ADMIN survive execve(2), and must precede
 * privileges_bound. The second takes the place of privileges_drop. */
int privileges_pass_on_admin(struct error *err);
int privileges_drop_but_admin(struct error *err);
/* Drops all privileges of a guest's init. In a virtual machine it also takes the sandbox's ids,
 * which it already has under gVisor. */
int privileges_leave_guests_root(bool is_machine, struct error *err);
