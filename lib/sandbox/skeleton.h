/* skeleton.h: lays out the minimal root on init's staging tmpfs, with a mount point for each part
 * of the host that the policy shows. Runs in: the supervisor, as the sandbox's user. It copies none
 * of those parts: init mounts them, with the sandbox's own rights. */
#pragma once

#include "spec/sandbox_spec.h"

/* The mount points and symlinks to create in one root. */
struct outline {
	struct strlist folders, files;
	struct strlist links, link_targets;
};

struct skeleton {
	struct outline base, runtime;
	struct buffer plan; /* see spec/mount_plan.h */
};

/* Only inspects the host, so it can run before the stage exists. */
int skeleton_plan(struct skeleton *skeleton, const struct sandbox_spec *spec, struct error *err);
/* Fills base/ in `stage`, and writes the mount plan there. `limits` are the program's. */
int skeleton_build(struct skeleton *skeleton, int stage, const struct sandbox_spec *spec,
                   const struct limits *limits, struct error *err);
void skeleton_free(struct skeleton *skeleton);

#define auto_skeleton __attribute__((cleanup(skeleton_free)))
