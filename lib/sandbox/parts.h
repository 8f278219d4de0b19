/* parts.h: the list, in a file of the stage, by which the supervisor tells init what to mount on
 * the skeleton. It is a tagged list of base/tagged.h. */
#pragma once

#define PARTS_FILE "parts"

enum part_kind {
	PART_TREE = 't',  /* /usr, and /bin and the like where they are no links into it */
	PART_BIND = 'b',  /* a device or some configuration, at the same path as on the host */
	PART_COVER = 'c', /* a file of /proc that has a stand-in in covers/ */
	/* The rest are for a stronger kind's runtime. */
	PART_RUNTIME_TREE = 'T',
	PART_RUNTIME_BIND = 'B',
	PART_COMMAND = 'C', /* a word of its command line */
};
