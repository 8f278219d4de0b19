#include "files/index_changes.h"

#include <string.h>

#include "base/io/beneath.h"
#include "base/io/file.h"
#include "base/text/text.h"
#include "files/copy.h"
#include "files/git/gitdir.h"
#include "files/git/restat.h"

static const struct watched_index *find_watched(const struct index_watch *watch, const char *path) {
	for (size_t i = 0; i < watch->count; i++)
		if (text_equal(watch->items[i].path, path))
			return &watch->items[i];
	return NULL;
}

static void watch_folder(struct index_watch *watch, const struct worktree *host,
                         const char *folder) {
	auto_free char *path = worktree_find_index(host, folder);
	if (*folder == '\0' && !path) /* The program may run `git init`. */
		path = worktree_index_path(host);
	if (!path || find_watched(watch, path))
		return;
	watch->items = xgrow(watch->items, watch->count, sizeof *watch->items);
	watch->items[watch->count++] =
		(struct watched_index){ .folder = xstrdup(folder),
		                        .path = xstrdup(path),
		                        .original = worktree_open_file(host, path, O_RDONLY) };
}

void index_watch_start(struct index_watch *watch, const struct worktree *host,
                       const struct strlist *masks) {
	watch->masks = masks;
	watch_folder(watch, host, "");
	for (size_t i = 0; i < masks->count; i++) {
		for (const char *slash = masks->items[i]; (slash = strchr(slash, '/')); slash++) {
			auto_free char *folder =
				xcheck(strndup(masks->items[i], (size_t)(slash - masks->items[i])));
			watch_folder(watch, host, folder);
		}
	}
}

static int rewrite(struct git_index *index, int folder, const char *name, const struct stat *info) {
	auto_close int fd = openat(folder, name, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	return fd < 0 ? -1 : git_index_write(index, fd, info);
}

static void mark_masks(struct watched_index *watched, const struct strlist *masks,
                       struct git_index *index) {
	for (struct git_entry entry = { 0 }; masks->count > 0 && git_index_next(index, &entry);) {
		auto_free char *path = path_join(watched->folder, entry.path);
		if (!entry.is_assumed_unchanged && path_is_within_any(masks, path)) {
			git_index_assume_unchanged(index, &entry, true);
			strlist_add(&watched->marked, path);
		}
	}
}

static int copy_one_in(struct watched_index *watched, const struct strlist *masks,
                       const struct index_copy *copy, struct error *err) {
	auto_git_index struct git_index index = { 0 };
	const bool restats = copy->view >= 0 && *watched->folder == '\0';
	if (watched->original < 0 || (masks->count == 0 && !restats) ||
	    path_is_within_any(masks, watched->path))
		return 0;
	watched->is_unmarked = !git_index_read(watched->original, &index) || index.is_split;
	if (watched->is_unmarked)
		return 0;
	mark_masks(watched, masks, &index);
	if (restats)
		restat_for_sandbox(&index, copy->host->top, copy->view, copy->id);
	else if (watched->marked.count == 0)
		return 0;
	const char *path = watched->path, *name;
	const int root = worktree_locate(copy->inside, &path);
	struct baseline *baseline = root == copy->inside->top ? copy->workdir : copy->repository;
	struct stat info;
	if (copy_make_parents(root, path, baseline->host, &baseline->manifest, err) < 0)
		return -1;
	auto_close int folder = beneath_open_parent(root, path, &name);
	if (folder < 0 || (unlinkat(folder, name, 0) < 0 && errno != ENOENT) ||
	    fstat(watched->original, &info) < 0 || rewrite(&index, folder, name, &info) < 0)
		return error_errno(err, ERROR_IO, "copy %s into the sandbox", watched->path);
	return 0;
}

int index_copy_in(struct index_watch *watch, const struct index_copy *copy, struct error *err) {
	for (size_t i = 0; i < watch->count; i++)
		if (copy_one_in(&watch->items[i], watch->masks, copy, err) < 0)
			return -1;
	return 0;
}

static int by_bytes(const void *a, const void *b) {
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static char **find_marked(const struct watched_index *watched, const char *path) {
	if (watched->marked.count == 0)
		return NULL;
	return bsearch(&path, watched->marked.items, watched->marked.count, sizeof(char *), by_bytes);
}

/* Returns an empty digest if `fd` is not an index. */
static struct digest digest_index(int fd) {
	auto_git_index struct git_index index = { 0 };
	return git_index_read(fd, &index) ? git_index_digest(&index) : (struct digest){ "" };
}

static struct digest digest_index_in(const struct worktree *tree, const char *path) {
	auto_close int fd = worktree_open_file(tree, path, O_RDONLY);
	return digest_index(fd);
}

static void unmark_masks(const struct watched_index *watched, struct git_index *index,
                         struct strlist *gone) {
	auto_free bool *is_present = xcheck(calloc(watched->marked.count + 1, sizeof *is_present));
	for (struct git_entry entry = { 0 };
	     watched->marked.count > 0 && git_index_next(index, &entry);) {
		auto_free char *path = path_join(watched->folder, entry.path);
		char **marked = find_marked(watched, path);
		if (marked) {
			git_index_assume_unchanged(index, &entry, false);
			is_present[marked - watched->marked.items] = true;
		}
	}
	for (size_t i = 0; i < watched->marked.count; i++)
		if (!is_present[i])
			strlist_add(gone, watched->marked.items[i]);
}

/* For an index that could not be marked: any masked file in the repository may have been tracked
 * and then removed, so all of them are recorded as gone. */
static void add_all_masks(struct index_watch *watch, const char *folder) {
	for (size_t i = 0; i < watch->masks->count; i++)
		if ((*folder == '\0' || path_is_within(folder, watch->masks->items[i])) &&
		    !strlist_has(&watch->gone, watch->masks->items[i]))
			strlist_add(&watch->gone, watch->masks->items[i]);
}

static int copy_one_out(struct index_watch *watch, const struct watched_index *watched,
                        const struct worktree *inside, int view, struct error *err) {
	auto_git_index struct git_index index = { 0 };
	const bool has_marks = watched->marked.count > 0;
	struct stat info;
	const char *name;
	if (worktree_stat(inside, watched->path, &info) < 0 && has_marks)
		return error_errno(err, ERROR_IO, "look at the program's %s", watched->path);
	if (!S_ISREG(info.st_mode) || !(has_marks || watched->is_unmarked || view >= 0))
		return 0;
	auto_close int folder = worktree_open_parent(inside, watched->path, &name);
	auto_close int fd = beneath_open(folder, name, O_RDONLY);
	if (!git_index_read(fd, &index))
		return has_marks ? error_set(err, ERROR_IO, "cannot read the program's %s as an index",
		                             watched->path)
		                 : 0;
	unmark_masks(watched, &index, &watch->gone);
	const bool has_changed =
		!text_equal(git_index_digest(&index).hex, digest_index(watched->original).hex);
	if (has_changed && watched->is_unmarked)
		add_all_masks(watch, watched->folder);
	if (has_changed && view >= 0)
		restat_blank(&index, view);
	else if (!has_marks)
		return 0;
	(void)!fchmodat(folder, name, S_IRUSR | S_IWUSR, 0); /* rewrite() puts the mode back. */
	if (rewrite(&index, folder, name, &info) < 0)
		return error_errno(err, ERROR_IO, "rewrite the program's %s", watched->path);
	return 0;
}

int index_copy_out(struct index_watch *watch, const struct worktree *inside, int view,
                   struct error *err) {
	for (size_t i = 0; i < watch->count; i++)
		if (copy_one_out(watch, &watch->items[i], inside, i == 0 ? view : -1, err) < 0)
			return -1;
	return 0;
}

/* Returns whether the index has really changed. */
static bool settle_index(const struct watched_index *watched, const struct worktree *host,
                         const struct change_set *set, struct change *change) {
	if (!S_ISREG(change->before.mode) || (change->raced && !watched))
		return true;
	const struct digest now = digest_index_in(host, change->path);
	const struct digest start = watched ? digest_index(watched->original) : now;
	if (*start.hex == '\0' || *now.hex == '\0')
		return true;
	change->raced = !text_equal(now.hex, start.hex);
	change->before.sha256 = start;
	change->before.method = HASH_GIT_INDEX;
	return !text_equal(digest_index_in(&set->source, change->path).hex, start.hex);
}

static bool is_marked(const struct index_watch *watch, const char *path) {
	for (size_t i = 0; i < watch->count; i++)
		if (find_marked(&watch->items[i], path))
			return true;
	return false;
}

/* Whether the program's file equals the masked one on the host. `git stash` and `git reset --hard`
 * recreate a missing tracked file, which is not a real change. */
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

void index_settle_changes(struct index_watch *watch, const struct worktree *host,
                          struct change_set *set) {
	auto_free bool *is_real = xrealloc(NULL, set->count, sizeof *is_real);
	for (size_t i = 0; i < set->count; i++) {
		struct change *change = &set->items[i];
		if (gitdir_is_index(change->path)) {
			is_real[i] = settle_index(find_watched(watch, change->path), host, set, change);
			watch->saw_refresh |= !is_real[i];
		} else {
			is_real[i] = !is_marked(watch, change->path) || !is_same_as_masked(host, change);
		}
	}
	changes_filter(set, is_real);
	add_removed_masks(watch, set);
}

void index_watch_free(struct index_watch *watch) {
	for (struct watched_index *watched = watch->items; watched < watch->items + watch->count;
	     watched++) {
		free(watched->folder);
		free(watched->path);
		drop_fd(&watched->original);
		strlist_free(&watched->marked);
	}
	free(watch->items);
	strlist_free(&watch->gone);
	*watch = (struct index_watch){ 0 };
}
