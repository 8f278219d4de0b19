/* move_tracker.h: finds where a host's file went, even if it was replaced there, as `sed -i` does.
 * Runs in: the supervisor. A descriptor follows its file through renames, and keeps the file's last
 * name once it is gone. */
#pragma once

#include "files/changes.h"

struct move_tracker {
	struct followed_file {
		int fd;
		ino_t inode; /* which is its id in a change set */
	} * files;
	size_t count;
};

/* `view` is the workspace as the program sees it. Past a fixed number of files, it does nothing. */
void move_tracker_follow(struct move_tracker *tracker, int view, const char *path);
/* The same for each file that the host has in a folder. */
void move_tracker_follow_folder(struct move_tracker *tracker, int view, int host, const char *path);
/* Gives each new file that replaced a moved one that one's id. */
void move_tracker_resolve(const struct move_tracker *tracker, int view, struct change_set *set);
void move_tracker_free(struct move_tracker *tracker);
