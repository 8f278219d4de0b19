/* mount_sources.h: decides how each grant gets inside, and for a root caller opens it, since the
 * sandbox's user may not reach it. Runs in: the supervisor, before init exists. */
#pragma once

#include "init/init_state.h"
#include "spec/idmap.h"

/* Fills in init->methods and init->trees. */
int mount_sources_open(struct init_state *init, const struct host_identity *identity,
                       struct error *err);
/* Whether the workspace would be copied because of its size, its owners, --workspace-mode or
 * missing tmpfs xattrs. */
bool mount_sources_would_copy(const struct sandbox_spec *spec, const struct grant *grant);
void mount_sources_close(struct init_state *init);
/* Whether `spec`'s base must be copied: on old kernels, an overlay cannot remove or move its
 * folders, and root cannot make it the sandbox user's. */
bool mount_sources_must_copy_base(const struct sandbox_spec *spec);
