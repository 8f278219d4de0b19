/* list.c: turns the mirror's state into change sets, and takes what became of them. */
#include <fcntl.h>

#include "base/clock.h"
#include "base/io/beneath.h"
#include "files/git/gitdir.h"
#include "files/mirror/node.h"
#include "files/ref_races.h"

static int open_source(const struct mirror *mirror, struct change_set *set, struct error *err) {
	const struct worktree *copy = &mirror->config->copy;
	set->source.top = fcntl(copy->top, F_DUPFD_CLOEXEC, 0);
	if (copy->repository >= 0)
		set->source.repository = fcntl(copy->repository, F_DUPFD_CLOEXEC, 0);
	return set->source.top < 0 || (copy->repository >= 0 && set->source.repository < 0)
	           ? error_errno(err, ERROR_IO, "open the session's files")
	           : 0;
}

/* Adds the change from `old` to what the copy has now. */
static struct change *add(const struct mirror *mirror, const struct node *node,
                          const struct version *old, struct change_set *set) {
	const struct worktree *copy = &mirror->config->copy;
	struct change *change = changes_add(set, node->path);
	const char *path = node->path;
	const int top = worktree_locate(copy, &path);
	struct stat info = { 0 };
	change->after = version_state(&node->now[SIDE_COPY]);
	change->old_mode = old->mode;
	change->kind = old->mode == 0            ? CHANGE_ADDED
	               : change->after.mode == 0 ? CHANGE_DELETED
	                                         : CHANGE_MODIFIED;
	if (change->after.mode != 0)
		beneath_stat(top, path, &info); /* If it is gone already, the next sync says so. */
	change->modified_at = info.st_mtim;
	if (S_ISREG(info.st_mode)) {
		change->inode = info.st_nlink > 1 ? info.st_ino : 0;
		change->holes = info.st_size - info.st_blocks * S_BLKSIZE;
	}
	if (S_ISLNK(change->after.mode))
		change->link = beneath_read_link(top, path) ?: xstrdup("");
	return change;
}

static bool is_news(const struct mirror *mirror, struct node *node) {
	const struct version *now = &node->now[SIDE_COPY], *reported = node->reported;
	if (!reported)
		return node->is_pending && node_differs(node, SIDE_COPY);
	if (reported->stamp == now->stamp && !(reported->is_racy && reported->hashed))
		return false;
	return !version_matches(mirror, node, SIDE_COPY, reported);
}

static void note_reported(struct mirror *mirror, struct node *node) {
	const struct version *now = &node->now[SIDE_COPY];
	if (!node->is_pending) {
		version_clear(node->reported);
		free(node->reported);
		node->reported = NULL;
	} else if (!node->reported || node->reported->stamp != now->stamp || node->reported->is_racy) {
		node->reported = node->reported ?: xcheck(calloc(1, sizeof *node->reported));
		version_assign(node->reported, now);
	} else {
		return;
	}
	agreements_note(mirror, node);
	node_relist(mirror, node);
	node_prune(mirror, node);
}

int mirror_list_news(struct mirror *mirror, size_t hashed, struct change_set *set,
                     struct error *err) {
	struct node *node;
	if (!mirror->may_have_news)
		return 0;
	if (open_source(mirror, set, err) < 0)
		return -1;
	mirror->may_have_news = false;
	if (!LIST_EMPTY(&mirror->changed))
		node_expect_delay(mirror);
	LIST_FOREACH(node, &mirror->changed, changed_link)
		if (is_news(mirror, node))
			add(mirror, node, node->reported ?: &node->base, set);
	changes_sort(set);
	size_t count = 0;
	auto_free struct change **listed = changes_listed(set, &count);
	for (size_t i = 0; i < count && i < hashed; i++) {
		node = node_find(mirror, listed[i]->path);
		version_hash(mirror, node, SIDE_COPY); /* One that is still being written gets no hash. */
		listed[i]->after = version_state(&node->now[SIDE_COPY]);
	}
	for (struct node *next = LIST_FIRST(&mirror->changed); (node = next);) {
		next = LIST_NEXT(node, changed_link);
		note_reported(mirror, node);
	}
	return agreements_flush(mirror, err);
}

static int hash_both(const struct mirror *mirror, struct node *node, struct change *change,
                     struct error *err) {
	const char *path = node->path;
	const int host = worktree_locate(&mirror->config->host, &path);
	struct version *own = &node->now[SIDE_COPY];
	if (own->is_racy) {
		free(own->hashed);
		own->hashed = NULL;
	}
	if (version_hash(mirror, node, SIDE_COPY) < 0) {
		error_errno(err, ERROR_IO, "read the session's %s", node->path);
		return error_hint(err, "nothing was written; make it readable with chmod, or remove it");
	}
	change->after = version_state(&node->now[SIDE_COPY]);
	change->is_hashed = true;
	/* What cannot be verified as unchanged must not be overwritten. */
	change->raced |= version_hash(mirror, node, SIDE_HOST) < 0;
	change->before = version_state(&node->now[SIDE_HOST]);
	/* An apply hashes an index with its marks, and the mirror without. */
	if (change->before.method == HASH_GIT_INDEX)
		change->raced |= contents_hash(host, path, &change->before) < 0;
	return 0;
}

static int add_pending(const struct mirror *mirror, struct node *node, bool for_writing,
                       struct change_set *set, struct error *err) {
	const struct version *host = &node->now[SIDE_HOST];
	struct stat hidden;
	if (host->mode == 0 && node->now[SIDE_COPY].mode == 0) /* a deleted --in file */
		return 0;
	struct change *change = add(mirror, node, host, set);
	change->before = version_state(host);
	change->raced = node->is_conflict;
	change->old_id = host->mode != 0 ? node->base_id : 0;
	change->new_id = version_identity(&mirror->config->copy, node->path);
	if (mirror->config->host.top >= 0 && node_is_masked(mirror, node->path) &&
	    (path_is_within_any(mirror->config->masks, node->path) ||
	     worktree_stat(&mirror->config->host, node->path, &hidden) < 0 || hidden.st_mode != 0))
		change->held = HOLD_MASKED;
	if (!for_writing)
		return 0;
	if (hash_both(mirror, node, change, err) < 0)
		return -1;
	if (change->after.method == HASH_GIT_INDEX && index_export(mirror, set, set->count - 1) < 0)
		return error_errno(err, ERROR_IO, "rewrite the session's %s", node->path);
	return 0;
}

static int check_whole(const struct mirror *mirror, struct error *err) {
	if (mirror->unreadable_count == 0 && !mirror->has_long_path)
		return 0;
	error_set(err, ERROR_IO, "the session's workspace has %s, so its changes cannot all be listed",
	          mirror->has_long_path ? "a path of 4096 bytes or more, or 256M of paths"
	                                : "a folder that cannot be read");
	return error_hint(err, mirror->has_long_path
	                           ? "nothing was written; shorten or remove them"
	                           : "nothing was written; run chmod -R u+rX . in the session");
}

static bool is_masked_deletion(const struct change *change) {
	return change->held == HOLD_MASKED && change->after.mode == 0;
}

/* index_export may add a path that the copy also has a file at. */
static void drop_duplicates(struct change_set *set) {
	auto_free bool *keep = xrealloc(NULL, set->count, sizeof *keep);
	for (size_t i = 0; i < set->count; i++) {
		const struct change *change = &set->items[i];
		keep[i] = !is_masked_deletion(change) ||
		          !((i > 0 && path_order(change - 1, change) == 0) ||
		            (i + 1 < set->count && path_order(change, change + 1) == 0));
	}
	changes_filter(set, keep);
}

int mirror_list_pending(struct mirror *mirror, bool for_writing, struct change_set *set,
                        struct error *err) {
	struct node *node;
	node_expect_delay(mirror);
	if ((for_writing && check_whole(mirror, err) < 0) || open_source(mirror, set, err) < 0)
		return -1;
	LIST_FOREACH(node, &mirror->changed, changed_link)
		if (node->is_pending && add_pending(mirror, node, for_writing, set, err) < 0)
			return -1;
	changes_sort(set);
	drop_duplicates(set);
	const struct timespec since = { mirror->git_agreed_at / SECOND,
		                            mirror->git_agreed_at % SECOND };
	if (for_writing && mirror->config->host.top >= 0)
		ref_races_mark(&mirror->config->host, set, since);
	return 0;
}

bool mirror_list_conflicts(struct mirror *mirror, size_t most, struct strlist *paths) {
	const bool has_new = mirror->has_new_conflict;
	for (size_t i = mirror->dirty_count; i-- > 0 && paths->count < most;)
		if (mirror->dirty[i]->is_conflict)
			strlist_add(paths, mirror->dirty[i]->path);
	mirror->has_new_conflict = false;
	return has_new && paths->count > 0;
}

void mirror_note_applied(struct mirror *mirror, const struct change_set *set) {
	for (const struct change *change = set->items; change < set->items + set->count; change++) {
		struct node *node = change->held ? NULL : node_find(mirror, change->path);
		if (!node)
			continue;
		if (node_is_masked(mirror, node->path)) {
			sync_accept_copy(mirror, node);
			continue;
		}
		/* The host may have changed the file again already, so the next sync compares it. */
		sync_agree(mirror, node, SIDE_COPY);
		node->agreed[SIDE_HOST] = STAMP_UNKNOWN;
		agreements_note(mirror, node);
		node_mark_dirty(mirror, node);
		struct stat info;
		if (worktree_stat(&mirror->config->host, node->path, &info) == 0) {
			observe_note(mirror, node, SIDE_HOST, &info);
			node->host_inode = info.st_ino;
		}
	}
}

void mirror_accept_pending(struct mirror *mirror) {
	for (struct node *node, *next = LIST_FIRST(&mirror->changed); (node = next);) {
		next = LIST_NEXT(node, changed_link);
		sync_accept_copy(mirror, node);
	}
}

/* git's objects stay, so that a commit can still be found by its id. A path that could not be
 * reverted gets its stamp back, or else later work there would be overwritten. */
int mirror_revert(struct mirror *mirror, const struct change_set *set, struct strlist *hints,
                  struct error *err) {
	auto_free uint64_t *stamps = xrealloc(NULL, set->count, sizeof *stamps);
	for (size_t i = 0; i < set->count; i++) {
		const struct change *change = &set->items[i];
		struct node *node = node_find(mirror, change->path);
		stamps[i] = node ? node->agreed[SIDE_COPY] : STAMP_UNKNOWN;
		if (node && !(change->kind == CHANGE_ADDED && gitdir_is_object(change->path))) {
			node->agreed[SIDE_COPY] = STAMP_DISPOSABLE;
			node_mark_dirty(mirror, node);
		}
	}
	int outcome = mirror_sync(mirror, false, hints, err);
	for (size_t i = 0; i < set->count; i++) {
		struct node *node = node_find(mirror, set->items[i].path);
		if (!node || node->agreed[SIDE_COPY] != STAMP_DISPOSABLE)
			continue;
		node->agreed[SIDE_COPY] = stamps[i];
		agreements_note(mirror, node);
		node_mark_dirty(mirror, node);
		error_set(err, ERROR_CONFLICT, "%.300s could not be reverted", node->path);
		outcome = error_hint(
			err, "something else of the session's is in the way; revert the folder above it too");
	}
	if (outcome < 0)
		mirror_sync(mirror, false, hints, &(struct error){ 0 });
	return outcome;
}

bool mirror_is_unchanged(const struct mirror *mirror, const char *path, const struct stat *info) {
	const struct node *node = node_find(mirror, path);
	return node && !node->is_pending && !node->is_dirty && node->base.mode != 0 &&
	       version_of(info).stamp == node->now[SIDE_COPY].stamp;
}

static void adopt_below(struct mirror *mirror, const struct node *folder,
                        const struct worktree *original) {
	struct node *node;
	LIST_FOREACH(node, &folder->children, sibling) {
		struct stat old, new;
		if (worktree_stat(original, node->path, &old) == 0 &&
		    worktree_stat(&mirror->config->copy, node->path, &new) == 0) {
			const uint64_t from = version_of(&old).stamp, to = version_of(&new).stamp;
			if (node->agreed[SIDE_COPY] == from)
				node->agreed[SIDE_COPY] = to;
			if (node->reported && node->reported->stamp == from)
				node->reported->stamp = to;
			if (node->base_id == version_identity(original, node->path))
				node->base_id = version_identity(&mirror->config->copy, node->path);
			agreements_note(mirror, node);
		}
		adopt_below(mirror, node, original);
	}
}

int mirror_adopt_duplicate(struct mirror *mirror, const struct worktree *original,
                           struct error *err) {
	adopt_below(mirror, mirror->top, original);
	if (mirror->repository)
		adopt_below(mirror, mirror->repository, original);
	return agreements_flush(mirror, err);
}
