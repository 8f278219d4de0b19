/* skeleton.h: lays out the minimal root on init's staging tmpfs, with a mount point for each part
 * of the host that the policy shows. Runs in: the supervisor, as the sandbox's user. It copies none
 * of those parts: init mounts them, with the sandbox's own rights. */
#pragma once

#include "config/request.h"

/* What a root needs for the host's parts. */
struct outline {
	struct strlist folders, files;
	struct strlist links, link_targets;
};

struct skeleton {
	struct outline base, runtime;
	struct buffer parts; /* as sandbox/parts.h has them */
};

/* Looks at the host, and so needs no stage yet. */
int skeleton_plan(struct skeleton *skeleton, const struct request *request, struct error *err);
/* Fills base/ in `stage`, and lists the parts there. `limits` are the program's. */
int skeleton_build(struct skeleton *skeleton, int stage, const struct request *request,
                   const struct limits *limits, struct error *err);
void skeleton_free(struct skeleton *skeleton);

#define auto_skeleton __attribute__((cleanup(skeleton_free)))
