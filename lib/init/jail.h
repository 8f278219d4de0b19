/* jail.h: starts a monitor that shares no folders, and a file server for its guest.
 * Runs in: init, still privileged, in the runtime's root.
 *
 * Besides the sandbox's namespaces, id, cgroup and rlimits, each of the two gets a root of its own,
 * Landlock and a seccomp filter. The monitor's root has its program, its guest's boot files and its
 * devices. The server's is the guest's. */
#pragma once

#include "init/init_state.h"

/* Returns the socket on which the guest will connect its link. The monitor's output goes to
 * `console`. */
int jail_start(const struct init_state *init, int console, struct error *err);
