/* mountinfo.h: reads the text of /proc/PID/mountinfo. */
#pragma once

#include "base/strlist.h"

struct mount_line {
	struct strlist fields;
	const char *root, *mount_point, *options; /* point into the fields */
};

/* Reads the line at *text and moves past it. False at the end. `line` starts zeroed, and holds
 * nothing once this has returned false. */
bool mountinfo_next(const char **text, struct mount_line *line);
/* Whether something is mounted below `folder`. */
bool mountinfo_has_mount_in(const char *text, const char *folder);
