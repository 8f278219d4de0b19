/* check.c: finds which changes are still needed, and which conflict with changes made on the host
 * since the run began. */
#include <string.h>

#include "base/io/beneath.h"
#include "files/apply/journal.h"
#include "files/git/gitdir.h"
#include "files/git/index.h"
#include "files/walk.h"

/* One change, and the root that it applies under: the worktree or its repository. */
struct check {
	const struct apply *apply;
	const struct change *change;
	int root;
	const char *path; /* the change's path, relative to `root` */
};

static int conflict(const struct check *check, const char *path, const char *what,
                    struct error *err) {
	error_set(err, ERROR_CONFLICT, "%.300s %s, so nothing was written", path, what);
	return error_hint(
		err, check->apply->undoes
				 ? "make that path as it was before the apply or just after it, and undo again"
				 : "run again on the folder as it is now, or keep the new files apart "
				   "with --out DIR");
}

static int refuse_unreadable(const char *path, struct error *err) {
	error_errno(err, ERROR_IO, "read %s", path);
	return error_hint(
		err, "nothing was written%s",
		err->errnum == EACCES ? "; give yourself access to it and its folders with chmod" : "");
}

static bool is_written(const struct apply *apply, const struct change *change) {
	return change && !change->held && (apply->mode == APPLY_CHANGES || change->after.mode);
}

/* The change that this apply will write at `path`, which is relative to check->root, or NULL. */
static const struct change *find_written(const struct check *check, const char *path) {
	const char *whole = check->change->path;
	auto_free char *name = xasprintf("%.*s%s", (int)(check->path - whole), whole, path);
	const struct change *change = changes_find(check->apply->set, name);
	return is_written(check->apply, change) ? change : NULL;
}

static enum walk_step check_also_deleted(void *context, const struct walk_entry *entry,
                                         struct error *err) {
	if (find_written(context, entry->path))
		return WALK_ON;
	return conflict(context, entry->path, "would be lost with the folder that a file replaces",
	                err);
}

/* The path's nearest existing ancestor must be a folder, or become one in this apply. */
static int check_ancestors(const struct check *check, struct error *err) {
	auto_free char *ancestor = xstrdup(check->path);
	for (char *slash; (slash = strrchr(ancestor, '/'));) {
		struct stat info;
		*slash = '\0';
		const struct change *change = find_written(check, ancestor);
		if (change)
			return S_ISDIR(change->after.mode)
			           ? 0
			           : conflict(check, ancestor, "is to be no folder", err);
		if (beneath_stat(check->root, ancestor, &info) < 0)
			return error_errno(err, ERROR_IO, "look at %s", ancestor);
		if (info.st_mode != 0)
			return S_ISDIR(info.st_mode)
			           ? 0
			           : conflict(check, ancestor, "is a link or a file, not a folder", err);
	}
	return 0;
}

/* Returns whether the change is needed. */
static int check_copy(const struct check *check, const struct stat *now, struct error *err) {
	if (now->st_mode != 0 && S_ISDIR(now->st_mode) != S_ISDIR(check->change->after.mode))
		return conflict(check, check->change->path, "is in the way", err);
	return !S_ISDIR(now->st_mode);
}

/* An apply fills in an index's cached file times, so only its entries show that it is in place. */
static bool has_new_index(const struct check *check, const struct stat *now) {
	auto_git_index struct git_index index = { 0 };
	struct file_state wanted = check->change->after;
	struct span span;
	if (!gitdir_is_index(check->change->path) || check->apply->undoes || !S_ISREG(wanted.mode) ||
	    changes_open(check->apply->set, check->change, &span, &(struct error){ 0 }) < 0)
		return false;
	auto_close int fd = span.fd;
	if (!git_index_read_part(fd, span.offset, span.size, &index))
		return false;
	wanted.method = HASH_GIT_INDEX;
	wanted.sha256 = git_index_digest(&index);
	return contents_match(check->root, check->path, now, &wanted) > 0;
}

static int check_unchanged(const struct check *check, const struct stat *now, struct error *err) {
	const struct change *change = check->change;
	const bool is_undo = check->apply->undoes != NULL;
	const int is_in_place = contents_match(check->root, check->path, now, &change->after);
	if (is_in_place > 0 || has_new_index(check, now))
		return 0;
	if (is_in_place < 0 && errno != EACCES)
		return refuse_unreadable(change->path, err);

	int is_as_it_was = !change->raced;
	if (S_ISDIR(now->st_mode) && S_ISDIR(change->after.mode ?: change->before.mode))
		is_as_it_was |= change->after.mode == 0;
	else if (is_as_it_was)
		is_as_it_was = contents_match(check->root, check->path, now, &change->before);
	/* If the apply made the file unreadable, compare its mtime instead of its contents. */
	if (is_as_it_was < 0 && errno == EACCES && is_undo)
		is_as_it_was = memcmp(&now->st_mtim, &change->modified_at, sizeof now->st_mtim) == 0;
	if (is_as_it_was < 0)
		return refuse_unreadable(change->path, err);
	if (is_as_it_was)
		return 1;
	return conflict(check, change->path,
	                is_undo ? "has changed since the apply" : "has changed since the run began",
	                err);
}

/* In git, only the process that holds NAME.lock may replace NAME. Even `git status` takes such a
 * lock briefly, so wait up to a second for it to go. */
static int check_git_lock(const struct check *check, struct error *err) {
	enum { TRIES = 100, RETRY_US = 10000 };
	const char *path = check->change->path;
	auto_free char *lock = xasprintf("%s.lock", check->path);
	struct stat info;
	if (gitdir_length(path) == 0 || gitdir_is_object(path) || find_written(check, lock))
		return 0;
	for (int i = 0; i < TRIES; i++, usleep(RETRY_US))
		if (beneath_stat(check->root, lock, &info) < 0 || info.st_mode == 0)
			return 0;
	error_set(err, ERROR_CONFLICT, "git on the host has locked %.300s, so nothing was written",
	          path);
	return error_hint(err,
	                  "let that git command finish; if none is running, remove the .lock file");
}

static int check_change(struct check *check, struct finding *finding, struct error *err) {
	const struct change *change = check->change;
	struct stat now;
	if (beneath_stat(check->root, check->path, &now) < 0)
		return refuse_unreadable(change->path, err);
	const int is_needed =
		(check->apply->mode == APPLY_COPIES ? check_copy : check_unchanged)(check, &now, err);
	*finding = (struct finding){ is_needed > 0, journal_stamp(&now) };
	if (is_needed > 0 && check_git_lock(check, err) < 0)
		return -1;
	if (is_needed <= 0 || change->after.mode == 0)
		return is_needed < 0 ? -1 : 0;
	struct walk walk = { .top = check->root, .visit = check_also_deleted, .context = check };
	if (S_ISDIR(now.st_mode) && !S_ISDIR(change->after.mode) &&
	    walk_tree(&walk, check->path, err) < 0)
		return -1;
	return check_ancestors(check, err);
}

int apply_check(const struct apply *apply, struct finding *findings, struct error *err) {
	for (size_t i = 0; i < apply->set->count; i++) {
		const struct change *change = &apply->set->items[i];
		struct check check = { .apply = apply, .change = change, .path = change->path };
		check.root = worktree_locate(apply->target, &check.path);
		findings[i] = (struct finding){ 0 };
		if (is_written(apply, change) && check_change(&check, &findings[i], err) < 0)
			return -1;
	}
	return 0;
}
