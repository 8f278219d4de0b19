/* move_tracker.h: finds where a host file was moved to, even if it was then replaced there, as `sed
 * -i` does.
 * Runs in: the supervisor. It keeps an O_PATH descriptor for the file: /proc/self/fd follows
 * renames, and shows the last name once the file is unlinked. */
#pragma once

#include "files/changes.h"

struct move_tracker {
	struct followed_file {
		int fd;
		ino_t inode; /* which is its id in a change set */
	} * files;
	size_t count;
};

/* Starts tracking `path` in `view`, the workspace as the program sees it. Does nothing once 8192
 * files are tracked, or descriptors run short. */
void move_tracker_follow(struct move_tracker *tracker, int view, const char *path);
/* The same for each file that the host has in a folder. */
void move_tracker_follow_folder(struct move_tracker *tracker, int view, int host, const char *path);
/* Where a new file replaced a moved one, gives the new file the moved file's id. */
void move_tracker_resolve(const struct move_tracker *tracker, int view, struct change_set *set);
void move_tracker_free(struct move_tracker *tracker);
