/* index.c: git indexes on their way into the copy and back. */
#include <fcntl.h>

#include "base/io/file.h"
#include "base/text/text.h"
#include "files/git/restat.h"
#include "files/index_changes.h"
#include "files/mirror/node.h"
#include "spec/layout.h"

/* The top of the work tree whose index is at `path`, if it has masked files or is the workspace's
 * own; otherwise NULL. The caller frees it. */
static char *folder_of(const struct mirror *mirror, const char *path) {
	struct index_watch watch = { 0 };
	char *folder = NULL;
	if (mirror->config->host.top >= 0)
		index_watch_start(&watch, &mirror->config->host, mirror->config->masks);
	for (size_t i = 0; i < watch.count && !folder; i++)
		if (text_equal(watch.items[i].path, path))
			folder = xstrdup(watch.items[i].folder);
	index_watch_free(&watch);
	return folder;
}

/* Returns the next entry's path if it is masked; NULL at the end. The caller frees it. */
static char *next_masked(const struct mirror *mirror, const struct git_index *index,
                         const char *folder, struct git_entry *entry) {
	while (folder && mirror->config->masks->count > 0 && git_index_next(index, entry)) {
		char *path = path_join(folder, entry->path);
		if (path_is_within_any(mirror->config->masks, path))
			return path;
		free(path);
	}
	return NULL;
}

static void mark_masked(const struct mirror *mirror, struct git_index *index, const char *folder,
                        bool on) {
	struct git_entry entry = { 0 };
	for (char *path; (path = next_masked(mirror, index, folder, &entry)); free(path))
		git_index_assume_unchanged(index, &entry, on);
}

static bool read_index(const struct worktree *tree, const char *path, struct git_index *index) {
	auto_close int fd = worktree_open_file(tree, path, O_RDONLY);
	return git_index_read(fd, index);
}

bool index_digest(const struct mirror *mirror, enum side side, const char *path,
                  struct digest *digest) {
	auto_git_index struct git_index index = { 0 };
	auto_free char *folder = folder_of(mirror, path);
	if (!read_index(node_tree(mirror, side), path, &index))
		return false;
	mark_masked(mirror, &index, folder, false);
	*digest = git_index_digest(&index);
	return true;
}

static bool tracks(const struct mirror *mirror, const struct watched_index *watched,
                   const char *path) {
	auto_git_index struct git_index index = { 0 };
	const char *inside = *watched->folder != '\0' ? path_beneath(watched->folder, path) : path;
	const bool is_read = inside && read_index(&mirror->config->host, watched->path, &index);
	for (struct git_entry entry = { 0 }; is_read && git_index_next(&index, &entry);)
		if (text_equal(entry.path, inside))
			return true;
	return false;
}

bool index_has_restored(const struct mirror *mirror, struct node *node) {
	const struct mirror_config *config = mirror->config;
	const struct version *copy = &node->now[SIDE_COPY];
	struct index_watch watch = { 0 };
	struct stat info;
	bool is_tracked = false;
	if (!S_ISREG(copy->mode) || !path_is_within_any(config->masks, node->path) ||
	    worktree_stat(&config->host, node->path, &info) < 0 || !S_ISREG(info.st_mode) ||
	    ((info.st_mode ^ copy->mode) & S_IXUSR) || version_hash(mirror, node, SIDE_COPY) < 0)
		return false;
	index_watch_start(&watch, &config->host, config->masks);
	for (size_t i = 0; i < watch.count && !is_tracked; i++)
		is_tracked = tracks(mirror, &watch.items[i], node->path);
	index_watch_free(&watch);
	struct file_state wanted = version_state(copy);
	wanted.mode = file_state_of(&info).mode;
	return is_tracked && contents_match(config->host.top, node->path, &info, &wanted) == 1;
}

int index_prepare(const struct mirror *mirror, const char *path, int fd, const struct stat *info) {
	const struct mirror_config *config = mirror->config;
	auto_git_index struct git_index index = { 0 };
	auto_free char *folder = folder_of(mirror, path);
	if (!folder || !git_index_read(fd, &index) || index.is_split)
		return 0;
	mark_masked(mirror, &index, folder, true);
	if (*folder == '\0')
		restat_for_sandbox(&index, config->host.top, config->copy.top, LAYOUT_ID);
	return git_index_write(&index, fd, info);
}

static void add_held_deletion(struct change_set *set, const char *path) {
	for (size_t i = 0; i < set->count; i++)
		if (text_equal(set->items[i].path, path))
			return;
	struct change *change = changes_add(set, path);
	change->kind = CHANGE_DELETED;
	change->old_mode = change->before.mode = S_IFREG;
	change->held = HOLD_MASKED;
}

/* Leaves each masked entry marked only if the user has marked it on the host. Lists the masked
 * paths that the host tracks and `index` does not. */
static void restore_marks(const struct mirror *mirror, const char *path, const char *folder,
                          struct git_index *index, struct strlist *gone) {
	auto_git_index struct git_index original = { 0 };
	auto_strlist struct strlist marked = { 0 };
	const bool has_original = read_index(&mirror->config->host, path, &original);
	struct git_entry entry = { 0 };
	for (char *masked; has_original && (masked = next_masked(mirror, &original, folder, &entry));) {
		if (entry.is_assumed_unchanged)
			strlist_add(&marked, masked);
		strlist_adopt(gone, masked);
	}
	entry = (struct git_entry){ 0 };
	for (char *masked; (masked = next_masked(mirror, index, folder, &entry)); free(masked)) {
		git_index_assume_unchanged(index, &entry, strlist_has(&marked, masked));
		strlist_remove(gone, masked);
	}
	/* A split index cannot be marked, so any masked file may have been dropped from it. */
	for (size_t i = 0; (index->is_split || original.is_split) && i < mirror->config->masks->count;
	     i++)
		strlist_add(gone, mirror->config->masks->items[i]);
}

int index_export(const struct mirror *mirror, struct change_set *set, size_t position) {
	const struct mirror_config *config = mirror->config;
	struct change *change = &set->items[position];
	auto_git_index struct git_index index = { 0 };
	auto_strlist struct strlist gone = { 0 };
	auto_free char *folder = folder_of(mirror, change->path);
	struct stat info;
	if (worktree_stat(&config->copy, change->path, &info) < 0)
		return -1;
	if (!read_index(&config->copy, change->path, &index))
		return 0;
	if (folder)
		restore_marks(mirror, change->path, folder, &index, &gone);
	if (folder && *folder == '\0')
		restat_blank(&index, config->copy.top);
	change->replacement = file_open_nameless();
	change->after.method = HASH_BYTES;
	if (change->replacement < 0 || git_index_write(&index, change->replacement, &info) < 0)
		return -1;
	change->after.sha256 = digest_of(index.bytes.data, index.bytes.size);
	for (size_t i = 0; i < gone.count; i++)
		add_held_deletion(set, gone.items[i]);
	return 0;
}
