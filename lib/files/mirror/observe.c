/* observe.c: finds out what each side has now. */
#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "base/io/beneath.h"
#include "base/text/text.h"
#include "files/git/gitdir.h"
#include "files/mirror/node.h"
#include "files/walk.h"

enum { PATH_BYTES_MAX = 256 << 20 }; /* of all nodes together */

struct scan {
	struct mirror *mirror;
	enum side side;
	const char *prefix; /* of the paths in the tree that is being walked */
};

static void set_unreadable(struct mirror *mirror, struct node *node, bool is_unreadable) {
	mirror->unreadable_count += (size_t)is_unreadable - (size_t)node->is_unreadable;
	node->is_unreadable = is_unreadable;
}

void observe_note(struct mirror *mirror, struct node *node, enum side side,
                  const struct stat *info) {
	const struct version found = version_of(info);
	struct version *known = &node->now[side];
	if (side == SIDE_COPY && !S_ISDIR(found.mode))
		set_unreadable(mirror, node, false);
	if (found.stamp == known->stamp && !known->is_racy)
		return;
	version_assign(known, &found);
	node_mark_dirty(mirror, node);
	mirror->may_have_news |= side == SIDE_COPY;
	mirror->has_new_conflict |= node->is_conflict;
}

/* A lock of the host's git would block git in the copy, and says nothing about the copy. */
static bool is_left_out(const struct mirror *mirror, enum side side, const char *path,
                        mode_t mode) {
	if (path_is_within_any(mirror->config->skipped, path))
		return true;
	return side == SIDE_HOST && (!(S_ISREG(mode) || S_ISDIR(mode) || S_ISLNK(mode)) ||
	                             text_starts_with(basename(path), CHANGES_STAGING) ||
	                             (text_ends_with(path, ".lock") && gitdir_length(path) > 0) ||
	                             path_is_within_any(mirror->config->masks, path));
}

static void keep_subtree(struct mirror *mirror, struct node *node) {
	struct node *child;
	node->seen_in = mirror->scan_number;
	LIST_FOREACH(child, &node->children, sibling)
		keep_subtree(mirror, child);
}

/* Returns whether the folder can be listed. If not, what is known of its entries stays as it is. */
static bool enter_folder(const struct scan *scan, struct node *node, int parent, const char *name) {
	struct mirror *mirror = scan->mirror;
	auto_close int folder = beneath_open(parent, name, O_RDONLY | O_DIRECTORY);
	const bool is_open = folder >= 0 && faccessat(folder, ".", X_OK, AT_EACCESS) == 0;
	const bool is_gone = !is_open && (errno == ENOENT || errno == ENOTDIR || errno == ELOOP);
	if (scan->side == SIDE_COPY)
		set_unreadable(mirror, node, !is_open && !is_gone);
	if (is_open)
		watch_add(&mirror->watches[scan->side], folder, node->path);
	else if (!is_gone)
		keep_subtree(mirror, node);
	return is_open;
}

/* Returns NULL for a new path of the copy once there is no room, since the program chooses those.
 */
static struct node *node_for(struct mirror *mirror, enum side side, const char *path) {
	if (side == SIDE_HOST || mirror->path_bytes < PATH_BYTES_MAX)
		return node_get(mirror, path);
	struct node *node = node_find(mirror, path);
	mirror->has_long_path |= !node;
	return node;
}

static enum walk_step visit(void *context, const struct walk_entry *entry, struct error *err) {
	const struct scan *scan = context;
	auto_free char *path = xasprintf("%s%s", scan->prefix, entry->path);
	(void)err;
	/* In a linked worktree, those paths stand for the repository's. */
	const bool is_shadowed = scan->mirror->repository && *scan->prefix == '\0' &&
	                         text_starts_with(path, scan->mirror->repository->path);
	if (is_shadowed || is_left_out(scan->mirror, scan->side, path, entry->info.st_mode))
		return WALK_SKIP;
	struct node *node = node_for(scan->mirror, scan->side, path);
	if (!node)
		return WALK_SKIP;
	node->seen_in = scan->mirror->scan_number;
	observe_note(scan->mirror, node, scan->side, &entry->info);
	return S_ISDIR(entry->info.st_mode) && enter_folder(scan, node, entry->folder, entry->name)
	           ? WALK_ON
	           : WALK_SKIP;
}

static void note_unseen(const struct scan *scan, const struct node *folder) {
	struct node *child;
	LIST_FOREACH(child, &folder->children, sibling) {
		if (child->seen_in != scan->mirror->scan_number)
			observe_note(scan->mirror, child, scan->side, &(struct stat){ 0 });
		note_unseen(scan, child);
	}
}

/* Looks at everything below the node. */
static int scan_below(struct mirror *mirror, enum side side, struct node *node, struct error *err) {
	const char *start = node->path;
	const int top = worktree_locate(node_tree(mirror, side), &start);
	struct scan scan = { mirror, side, start == node->path ? "" : ".git/" };
	struct walk walk = { .top = top, .is_live = true, .visit = visit, .context = &scan };
	const bool is_folder = top >= 0 && (!node->parent || S_ISDIR(node->now[side].mode));
	mirror->scan_number++;
	if (is_folder && enter_folder(&scan, node, top, start) && walk_tree(&walk, start, err) < 0)
		return -1;
	mirror->has_long_path |= side == SIDE_COPY && walk.too_long > 0;
	note_unseen(&scan, node);
	return 0;
}

static int observe_path(struct mirror *mirror, enum side side, const char *path,
                        struct error *err) {
	struct stat info;
	if (strlen(path) >= PATH_MAX) {
		mirror->has_long_path |= side == SIDE_COPY;
		return 0;
	}
	if (worktree_stat(node_tree(mirror, side), path, &info) < 0)
		return errno == EACCES ? 0 : error_errno(err, ERROR_IO, "look at %s", path);
	if (is_left_out(mirror, side, path, info.st_mode))
		info = (struct stat){ 0 };
	struct node *node = info.st_mode != 0 ? node_for(mirror, side, path) : node_find(mirror, path);
	if (!node)
		return 0;
	observe_note(mirror, node, side, &info);
	return scan_below(mirror, side, node, err);
}

static int scan_all(struct mirror *mirror, enum side side, struct error *err) {
	mirror->has_long_path &= side != SIDE_COPY;
	if (scan_below(mirror, side, mirror->top, err) < 0)
		return -1;
	return mirror->repository ? scan_below(mirror, side, mirror->repository, err) : 0;
}

int observe_changes(struct mirror *mirror, enum side side, bool scans, struct error *err) {
	auto_strlist struct strlist paths = { 0 };
	/* No event says that a long path is gone, or that the top can be read again. */
	const bool needs_scan =
		side == SIDE_COPY && (mirror->has_long_path || mirror->top->is_unreadable);
	scans |= !watch_read(&mirror->watches[side], &paths) || needs_scan;
	if (scans || paths.count > 0)
		node_expect_delay(mirror);
	if (scans)
		return scan_all(mirror, side, err);
	if (paths.count > 0)
		qsort(paths.items, paths.count, sizeof *paths.items, path_order);
	const char *done = NULL;
	for (size_t i = 0; i < paths.count; i++) {
		const bool is_git_file = mirror->repository && done && text_equal(done, ".git");
		if (done && !is_git_file && path_is_within(done, paths.items[i]))
			continue;
		if (observe_path(mirror, side, done = paths.items[i], err) < 0)
			return -1;
	}
	return 0;
}
