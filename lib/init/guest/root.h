/* root.h: mounts a virtual machine's root, and moves into it. It is the sandbox's root, shared over
 * 9p or FUSE, with the guest's own file systems on top. Runs in: that machine's init, as root. */
#pragma once

#include "init/guest/state.h"

#define ROOT_CGROUP "/sys/fs/cgroup"

/* `files` is the link for fuse_relay.h, or -1 for 9p. */
int root_enter(const struct guest *guest, int files, struct error *err);
/* Makes the mount point too. */
int root_mount(const char *type, const char *source, const char *target, const char *options,
               struct error *err);
