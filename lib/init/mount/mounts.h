/* mounts.h: assembles the sandbox's file system and moves into it. Runs in: init, privileged.
 *
 * The work is done on a staging tmpfs, by relative paths, which is all that mountinfo then shows:
 *
 *     base/     this sandbox's own part of the root; read-only, like the whole stage, before
 *               anything is mounted from it
 *     cached/   the part that runs share, unless that is in base/ too: see sandbox/root/cache.h
 *     hidden/   the top layers of /usr and the like, which cover the policy's hidden paths
 *     covers/   stand-ins for files of /proc and /sys
 *     scratch/  the run's one capped tmpfs, where every write lands
 *     root/     an overlay of base/ and cached/, with its upper layer in scratch/ and the rest
 *               mounted in it
 *     outer/    only with a runtime: see runtime_root.h
 */
#pragma once

#include "init/init_state.h"

/* Init calls these in this order. mounts_enter_stage changes into the staging tmpfs and returns a
 * descriptor of it, in which the supervisor builds the skeleton. mounts_make_scratch adds the mount
 * points for init's own mounts; after that, the supervisor can copy files into scratch/. */
int mounts_enter_stage(struct init_state *init, struct error *err);
int mounts_make_scratch(struct init_state *init, struct error *err);
/* `cached` is a mount of the plan's cached layer, or -1 if init must open that itself. */
int mounts_seal_stage(struct init_state *init, int cached, struct error *err);
int mounts_make_root(struct init_state *init, struct error *err);
/* Needs init->order. Opens init->scratch, init->workdir and init->proc for the supervisor. */
int mounts_finish_root(struct init_state *init, struct error *err);
/* Calls pivot_root(2) and detaches the host's root. */
int mounts_pivot(const struct sandbox_spec *spec, struct error *err);
