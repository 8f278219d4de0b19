/* watch.h: says which paths of a tree may have changed, with one inotify watch on each folder.
 * Where inotify cannot serve, it says that all of them may have. */
#pragma once

#include "base/strlist.h"

struct watch {
	int fd;        /* -1 if it watches nothing */
	void *folders; /* a tsearch tree */
};

void watch_start(struct watch *watch);
/* Watches the open folder, whose path is `path`. Call it before listing that folder. If it cannot
 * be watched, this stops watching the whole tree. */
void watch_add(struct watch *watch, int folder, const char *path);
/* Appends the paths that had events. Returns false if some may have been missed. */
bool watch_read(struct watch *watch, struct strlist *paths);
void watch_stop(struct watch *watch);
