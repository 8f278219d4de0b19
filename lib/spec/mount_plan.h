/* mount_plan.h: the list, in a file of the stage, by which the supervisor tells init what to mount
 * on the skeleton. It is encoded as in wire.h. */
#pragma once

#define MOUNT_PLAN_FILE "plan"

enum plan_entry {
	PLAN_TREE = 't',   /* /usr, and /bin and the like unless they are symlinks */
	PLAN_BIND = 'b',   /* a device or some configuration, at the same path as on the host */
	PLAN_COVER = 'c',  /* a file of /proc that has a stand-in in covers/ */
	PLAN_CACHED = 'l', /* the root's cached layer, by its path in the store */
	PLAN_HIDDEN = 'h', /* a hidden path that a layer covers; init adds these itself */
	/* The rest are for a back end's runtime. */
	PLAN_RUNTIME_TREE = 'T',
	PLAN_RUNTIME_BIND = 'B',
	PLAN_COMMAND = 'C', /* a word of its command line */
};
