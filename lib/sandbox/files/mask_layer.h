/* mask_layer.h: hides paths of an overlaid grant, by whiteouts in a layer just above the host's
 * folder. The program cannot remove them there. Runs in: the supervisor.
 *
 * The host's folder stays live under an overlay, so credentials can appear in it during a run. The
 * names that the policy spells out are hidden beforehand. A whiteout cannot be a pattern, so any
 * other name is hidden at the supervisor's next usage sample. */
#pragma once

#include "spec/idmap.h"
#include "spec/sandbox_spec.h"

struct mask_layer {
	int top;                   /* of the workspace's layer; -1 if it has none */
	struct timespec listed_at; /* the workspace's ctime when it was last looked through */
};

/* Fills the layer `top` of `grant`, as the sandbox's user. */
int mask_layer_fill(int top, const struct sandbox_spec *spec, const struct grant *grant,
                    struct error *err);
/* Hides the credentials that have appeared at the top of the workspace `host`. */
int mask_layer_update(struct mask_layer *layer, int host, const struct sandbox_spec *spec,
                      const struct host_identity *identity, struct error *err);
