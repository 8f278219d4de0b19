/* skeleton.h: writes the files of the minimal root, and the mount points for the host's parts of
 * it. Runs in: the supervisor, as the sandbox's user.
 *
 * `top` is the folder that will be the root. Each function adds what init must mount there to
 * `plan`: see spec/mount_plan.h. */
#pragma once

#include "spec/mount_plan.h"
#include "spec/sandbox_spec.h"

/* All that is the same in every sandbox with this kind of base. A root that other sandboxes will
 * share also gets the files that this one does not need. */
int skeleton_write(int top, const struct sandbox_spec *spec, bool is_shared, struct buffer *plan,
                   struct error *err);
/* The host's /usr, /bin and the like, as mounts of this `kind` or as the host's symlinks. */
int skeleton_add_system(int top, enum plan_entry kind, struct buffer *plan, struct error *err);
/* A host path, at its own place. One that is missing or out of reach is left out. */
int skeleton_add_mount(int top, const char *path, enum plan_entry kind, struct buffer *plan,
                       struct error *err);
/* Only the mount points. */
int skeleton_add_devices(int top, struct error *err);
/* Adds the host paths that a pattern of base.show matches. */
int skeleton_expand(const char *pattern, struct strlist *paths, struct error *err);
/* Adds the paths of the folder `image` that must not cover the skeleton's, without the first slash.
 */
void skeleton_list_own(const struct sandbox_spec *spec, int image, struct strlist *paths);
