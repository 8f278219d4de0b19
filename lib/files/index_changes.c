#include "files/index_changes.h"

#include <string.h>

#include "base/beneath.h"
#include "base/file.h"
#include "base/text.h"
#include "files/copy.h"
#include "git/gitdir.h"
#include "git/restat.h"

void index_watch_start(struct index_watch *watch, const struct worktree *host) {
	watch->path = worktree_index_path(host);
	watch->original = worktree_open_file(host, watch->path, O_RDONLY);
}

static int rewrite(struct git_index *index, int folder, const char *name, const struct stat *info) {
	auto_close int fd = openat(folder, name, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	return fd < 0 ? -1 : git_index_write(index, fd, info);
}

static void mark_masks(struct index_watch *watch, const struct strlist *masks,
                       struct git_index *index) {
	for (struct git_entry entry = { 0 }; masks->count > 0 && git_index_next(index, &entry);) {
		if (!entry.is_assumed_unchanged && path_is_within_any(masks, entry.path)) {
			git_index_assume_unchanged(index, &entry, true);
			strlist_add(&watch->marked, entry.path);
		}
	}
}

int index_copy_in(struct index_watch *watch, const struct index_copy *copy, struct error *err) {
	auto_git_index struct git_index index = { 0 };
	if (watch->original < 0 || (copy->masks->count == 0 && copy->view < 0) ||
	    path_is_within_any(copy->masks, watch->path))
		return 0;
	if (!git_index_read(watch->original, &index) || index.is_split) {
		watch->unmarked = copy->masks;
		return 0;
	}
	mark_masks(watch, copy->masks, &index);
	if (copy->view >= 0)
		restat_for_sandbox(&index, copy->host->top, copy->view, copy->id);
	else if (watch->marked.count == 0)
		return 0;
	const char *path = watch->path, *name;
	const int root = worktree_locate(copy->inside, &path);
	struct stat info;
	if (copy_make_parents(root, path, copy->baseline->host, &copy->baseline->manifest, err) < 0)
		return -1;
	auto_close int folder = beneath_open_parent(root, path, &name);
	if (folder < 0 || (unlinkat(folder, name, 0) < 0 && errno != ENOENT) ||
	    fstat(watch->original, &info) < 0 || rewrite(&index, folder, name, &info) < 0)
		return error_errno(err, ERROR_IO, "copy %s into the sandbox", watch->path);
	return 0;
}

static int by_bytes(const void *a, const void *b) {
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static char **find_marked(const struct index_watch *watch, const char *path) {
	if (watch->marked.count == 0)
		return NULL;
	return bsearch(&path, watch->marked.items, watch->marked.count, sizeof(char *), by_bytes);
}

/* Empty if `fd` is no index. */
static struct digest digest_index(int fd) {
	auto_git_index struct git_index index = { 0 };
	return git_index_read(fd, &index) ? git_index_digest(&index) : (struct digest){ "" };
}

static struct digest digest_index_in(const struct worktree *tree, const char *path) {
	auto_close int fd = worktree_open_file(tree, path, O_RDONLY);
	return digest_index(fd);
}

static void unmark_masks(struct index_watch *watch, struct git_index *index) {
	auto_free bool *is_present = xcheck(calloc(watch->marked.count + 1, sizeof *is_present));
	for (struct git_entry entry = { 0 }; git_index_next(index, &entry);) {
		char **marked = find_marked(watch, entry.path);
		if (marked) {
			git_index_assume_unchanged(index, &entry, false);
			is_present[marked - watch->marked.items] = true;
		}
	}
	for (size_t i = 0; i < watch->marked.count; i++)
		if (!is_present[i])
			strlist_add(&watch->gone, watch->marked.items[i]);
}

int index_copy_out(struct index_watch *watch, const struct worktree *inside, int view,
                   struct error *err) {
	auto_git_index struct git_index index = { 0 };
	struct stat info = { 0 };
	const char *name;
	if (watch->path && worktree_stat(inside, watch->path, &info) < 0 && watch->marked.count > 0)
		return error_errno(err, ERROR_IO, "look at the program's %s", watch->path);
	if (!S_ISREG(info.st_mode))
		return 0;
	auto_close int folder = worktree_open_parent(inside, watch->path, &name);
	auto_close int fd = beneath_open(folder, name, O_RDONLY);
	if (!git_index_read(fd, &index))
		return watch->marked.count == 0
		           ? 0
		           : error_set(err, ERROR_IO, "cannot read the program's %s as an index",
		                       watch->path);
	unmark_masks(watch, &index);
	const bool has_changed =
		!text_equal(git_index_digest(&index).hex, digest_index(watch->original).hex);
	if (has_changed && watch->unmarked) /* Any of them may have been tracked, and been removed. */
		watch->gone = strlist_copy(watch->unmarked);
	if (has_changed)
		restat_blank(&index, view);
	else if (watch->marked.count == 0)
		return 0;
	(void)!fchmodat(folder, name, S_IRUSR | S_IWUSR, 0); /* rewrite() puts the mode back. */
	if (rewrite(&index, folder, name, &info) < 0)
		return error_errno(err, ERROR_IO, "rewrite the program's %s", watch->path);
	return 0;
}

/* Returns whether the index has really changed. */
static bool settle_index(const struct index_watch *watch, const struct worktree *host,
                         const struct change_set *set, struct change *change) {
	const bool is_watched = watch->path && text_equal(change->path, watch->path);
	if (!S_ISREG(change->before.mode) || (change->raced && !is_watched))
		return true;
	const struct digest now = digest_index_in(host, change->path);
	const struct digest start = is_watched ? digest_index(watch->original) : now;
	if (*start.hex == '\0' || *now.hex == '\0')
		return true;
	change->raced = !text_equal(now.hex, start.hex);
	change->before.sha256 = start;
	change->before.method = HASH_GIT_INDEX;
	return !text_equal(digest_index_in(&set->source, change->path).hex, start.hex);
}

/* `git stash` and `git reset --hard` write a tracked file out again if it is missing. */
static bool is_same_as_masked(const struct worktree *host, const struct change *change) {
	struct file_state wanted = change->after;
	struct stat info;
	if (!S_ISREG(wanted.mode) || beneath_stat(host->top, change->path, &info) < 0 ||
	    !S_ISREG(info.st_mode) || ((info.st_mode ^ wanted.mode) & S_IXUSR))
		return false;
	wanted.mode = file_state_of(&info).mode;
	return contents_match(host->top, change->path, &info, &wanted) == 1;
}

static void add_removed_masks(const struct index_watch *watch, struct change_set *set) {
	const size_t sorted = set->count;
	for (size_t i = 0; i < watch->gone.count; i++) {
		if (changes_find(&(struct change_set){ .items = set->items, .count = sorted },
		                 watch->gone.items[i]))
			continue;
		struct change *change = changes_add(set, watch->gone.items[i]);
		change->kind = CHANGE_DELETED;
		change->old_mode = change->before.mode = S_IFREG;
		change->held = HOLD_MASKED;
	}
	if (set->count > sorted)
		changes_sort(set);
}

void index_settle_changes(const struct index_watch *watch, const struct worktree *host,
                          struct change_set *set) {
	auto_free bool *is_real = xrealloc(NULL, set->count, sizeof *is_real);
	for (size_t i = 0; i < set->count; i++) {
		struct change *change = &set->items[i];
		if (gitdir_is_index(change->path))
			is_real[i] = settle_index(watch, host, set, change);
		else
			is_real[i] = !find_marked(watch, change->path) || !is_same_as_masked(host, change);
	}
	changes_filter(set, is_real);
	add_removed_masks(watch, set);
}

void index_watch_free(struct index_watch *watch) {
	free(watch->path);
	drop_fd(&watch->original);
	strlist_free(&watch->marked);
	strlist_free(&watch->gone);
	*watch = INDEX_WATCH_INIT;
}
