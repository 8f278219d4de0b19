/* place.h: puts single mounts into a root that is being assembled in the stage. `top` is that
 * root's folder, and `path` is absolute, as it will be seen inside. Runs in: init, privileged. */
#pragma once

#include "init/init_state.h"
#include "init/mount/mount_api.h"

int place_new(const char *type, const char *target, unsigned long flags, const char *options,
              struct error *err);
int place_bind(const char *source, const char *top, const char *path, struct error *err);
int place_attributes(const char *target, unsigned flags, struct mount_attr attributes,
                     struct error *err);
/* Mounts the host's `trees` and `binds` at their own paths, and makes all beneath `top` read-only.
 */
int place_host_parts(struct init_state *init, const char *top, const struct strlist *trees,
                     const struct strlist *binds, struct error *err);
/* Mounts /proc, and opens init->proc and init->mounts. */
int place_proc(struct init_state *init, const char *top, struct error *err);
