#include "files/mirror/watch.h"

#include <linux/magic.h>
#include <search.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/statfs.h>

#include "base/alloc.h"
#include "base/text/text.h"

/* A write through a mapping has no event of its own, so IN_CLOSE_WRITE stands for it. */
enum {
	EVENTS = IN_CREATE | IN_DELETE | IN_MOVE | IN_MODIFY | IN_ATTRIB | IN_CLOSE_WRITE | IN_ONLYDIR |
	         IN_EXCL_UNLINK,
	PATHS_MAX = 1 << 16, /* Past this, a scan is as quick; and a flood must not be read for ever. */
};

struct folder {
	int number;
	char path[];
};

static int by_number(const void *a, const void *b) {
	return ((const struct folder *)a)->number - ((const struct folder *)b)->number;
}

void watch_start(struct watch *watch) {
	*watch = (struct watch){ .fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC) };
}

void watch_stop(struct watch *watch) {
	drop_fd(&watch->fd);
	tdestroy(watch->folders, free);
	watch->folders = NULL;
}

static struct folder *find(const struct watch *watch, int number) {
	struct folder *const *found = tfind(&(struct folder){ number }, &watch->folders, by_number);
	return found ? *found : NULL;
}

static void forget(struct watch *watch, struct folder *folder) {
	if (folder)
		tdelete(folder, &watch->folders, by_number);
	free(folder);
}

/* Another machine can change these without an event here. */
static bool is_remote(int folder) {
	static const unsigned long kinds[] = { NFS_SUPER_MAGIC,  V9FS_MAGIC,       FUSE_SUPER_MAGIC,
		                                   CEPH_SUPER_MAGIC, CIFS_SUPER_MAGIC, SMB2_SUPER_MAGIC,
		                                   AFS_FS_MAGIC };
	struct statfs info;
	if (fstatfs(folder, &info) < 0)
		return true;
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if ((unsigned long)info.f_type == kinds[i])
			return true;
	return false;
}

/* A folder that was moved keeps its watch's number, and gets its new path here. */
void watch_add(struct watch *watch, int folder, const char *path) {
	if (watch->fd < 0)
		return;
	auto_free char *link = xasprintf("/proc/self/fd/%d", folder);
	const int number = is_remote(folder) ? -1 : inotify_add_watch(watch->fd, link, EVENTS);
	if (number < 0) {
		watch_stop(watch);
		return;
	}
	forget(watch, find(watch, number));
	struct folder *added = xrealloc(NULL, 1, sizeof *added + strlen(path) + 1);
	added->number = number;
	memcpy(added->path, path, strlen(path) + 1);
	xcheck(tsearch(added, &watch->folders, by_number));
}

static bool take_event(struct watch *watch, const struct inotify_event *event,
                       struct strlist *paths) {
	struct folder *folder = find(watch, event->wd);
	if (event->mask & IN_IGNORED) {
		forget(watch, folder);
	} else if (folder && event->len > 0 && paths->count < PATHS_MAX) {
		const bool needs_slash = *folder->path != '\0' && !text_ends_with(folder->path, "/");
		strlist_adopt(paths,
		              xasprintf("%s%s%s", folder->path, needs_slash ? "/" : "", event->name));
	}
	return !(event->mask & (IN_Q_OVERFLOW | IN_UNMOUNT));
}

bool watch_read(struct watch *watch, struct strlist *paths) {
	_Alignas(struct inotify_event) char chunk[16384];
	bool is_whole = watch->fd >= 0;
	ssize_t size = 0;
	while (watch->fd >= 0 && paths->count < PATHS_MAX &&
	       (size = read(watch->fd, chunk, sizeof chunk)) > 0) {
		for (size_t at = 0; at < (size_t)size;) {
			const struct inotify_event *event = (const void *)(chunk + at);
			is_whole &= take_event(watch, event, paths);
			at += sizeof *event + event->len;
		}
	}
	return is_whole && size < 0 && errno == EAGAIN;
}
