#include "files/move_tracker.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/resource.h>

#include "base/io/beneath.h"
#include "base/text/text.h"
#include "files/git/gitdir.h"
#include "files/walk.h"

enum { FILES_MAX = 8192, SPARE_DESCRIPTORS = 256 };

static bool has_room(const struct move_tracker *tracker) {
	static struct rlimit limit;
	if (limit.rlim_cur == 0)
		getrlimit(RLIMIT_NOFILE, &limit);
	return tracker->count < FILES_MAX && tracker->count + SPARE_DESCRIPTORS < limit.rlim_cur;
}

void move_tracker_follow(struct move_tracker *tracker, int view, const char *path) {
	auto_close int fd =
		has_room(tracker) && gitdir_length(path) == 0 ? beneath_open(view, path, O_PATH) : -1;
	struct stat info;
	if (fd < 0 || fstat(fd, &info) < 0 || !S_ISREG(info.st_mode))
		return;
	tracker->files = xgrow(tracker->files, tracker->count, sizeof *tracker->files);
	tracker->files[tracker->count++] = (struct followed_file){ take_fd(&fd), info.st_ino };
}

struct folder_search {
	struct move_tracker *tracker;
	int view;
};

static enum walk_step follow_entry(void *context, const struct walk_entry *entry,
                                   struct error *err) {
	const struct folder_search *search = context;
	(void)err;
	if (S_ISREG(entry->info.st_mode))
		move_tracker_follow(search->tracker, search->view, entry->path);
	return has_room(search->tracker) ? WALK_ON : WALK_STOP;
}

void move_tracker_follow_folder(struct move_tracker *tracker, int view, int host,
                                const char *path) {
	struct walk walk = { .top = host,
		                 .visit = follow_entry,
		                 .context = &(struct folder_search){ tracker, view } };
	if (has_room(tracker))
		walk_tree(&walk, path, &(struct error){ 0 });
}

/* `path` has room for PATH_MAX bytes. */
static bool read_path(int fd, char *path) {
	auto_free char *link = xasprintf("/proc/self/fd/%d", fd);
	const ssize_t length = readlink(link, path, PATH_MAX - 1);
	path[length > 0 ? length : 0] = '\0';
	return length > 0;
}

static int by_id(const void *a, const void *b) {
	const uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
	return (left > right) - (left < right);
}

void move_tracker_resolve(const struct move_tracker *tracker, int view, struct change_set *set) {
	static const char gone[] = " (deleted)";
	char top[PATH_MAX], path[PATH_MAX];
	if (tracker->count == 0 || set->count == 0 || !read_path(view, top))
		return;
	auto_free uint64_t *old_ids = xrealloc(NULL, set->count, sizeof *old_ids);
	for (size_t i = 0; i < set->count; i++)
		old_ids[i] = set->items[i].old_id;
	qsort(old_ids, set->count, sizeof *old_ids, by_id);
	for (const struct followed_file *file = tracker->files; file < tracker->files + tracker->count;
	     file++) {
		const uint64_t id = file->inode;
		if (!bsearch(&id, old_ids, set->count, sizeof id, by_id) || !read_path(file->fd, path) ||
		    !text_ends_with(path, gone))
			continue;
		path[strlen(path) - strlen(gone)] = '\0';
		const char *inside = path_beneath(top, path);
		struct change *replacement = inside ? changes_find(set, inside) : NULL;
		/* A file that was itself moved to this path keeps its own id. */
		if (replacement && replacement->old_id != id && S_ISREG(replacement->after.mode) &&
		    (replacement->new_id == 0 ||
		     !bsearch(&replacement->new_id, old_ids, set->count, sizeof id, by_id)))
			replacement->new_id = id;
	}
}

void move_tracker_free(struct move_tracker *tracker) {
	for (size_t i = 0; i < tracker->count; i++)
		close(tracker->files[i].fd);
	free(tracker->files);
	*tracker = (struct move_tracker){ 0 };
}
