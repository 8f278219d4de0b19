/* skeleton.h: lays out the minimal root on init's staging tmpfs, with a mount point for each part
 * of the host that the policy shows. Runs in: the supervisor, while init makes the network
 * namespace. It copies none of those parts: init mounts them, with the sandbox's own rights. */
#pragma once

#include "request/request.h"
#include "supervise/budget.h"

/* Fills base/ and covers/ in `stage`, and lists the parts there as sandbox/parts.h says. */
int skeleton_build(int stage, const struct request *request, const struct budget *budget,
                   struct error *err);
