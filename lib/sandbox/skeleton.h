/* skeleton.h: lays out the minimal root, with a mount point for each part of the host that the
 * policy shows. Runs in: init, privileged, while the host's tree is still its root. */
#pragma once

#include "sandbox/sandbox.h"

/* Absolute paths, the same on the host and inside. */
struct host_parts {
	struct strlist trees; /* /usr, and /bin and the like where they are no links into it */
	struct strlist binds; /* devices and configuration */
};

/* Fills the folder `base`. */
int skeleton_build(int base, const struct request *request, struct host_parts *parts,
                   struct error *err);
