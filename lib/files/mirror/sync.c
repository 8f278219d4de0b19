/* sync.c: the three-way comparison, and the order in which the host's changes reach the copy. */
#include <string.h>

#include "base/clock.h"
#include "base/text/escape.h"
#include "base/text/text.h"
#include "files/git/gitdir.h"
#include "files/mirror/node.h"

struct pass {
	struct mirror *mirror;
	struct node **nodes; /* in the order of their paths */
	enum decision *decisions;
	size_t count;
	size_t failures;
	char *first_failure;
};

int mirror_open(const struct mirror_config *config, struct mirror **opened, struct error *err) {
	struct mirror *mirror = *opened = xrealloc(NULL, 1, sizeof *mirror);
	*mirror = (struct mirror){ config, .watches = { { .fd = -1 }, { .fd = -1 } },
		                       .needs_scan = true, .may_have_news = true, .manifest = -1 };
	for (enum side side = 0; side < SIDE_COUNT && config->watches; side++)
		watch_start(&mirror->watches[side]);
	mirror->top = node_get(mirror, "");
	mirror->repository = config->copy.repository >= 0 ? node_get(mirror, ".git/") : NULL;
	return agreements_load(mirror, err);
}

void mirror_close(struct mirror *mirror) {
	if (!mirror)
		return;
	agreements_flush(mirror, &(struct error){ 0 }); /* An older manifest is still a true one. */
	for (enum side side = 0; side < SIDE_COUNT; side++)
		watch_stop(&mirror->watches[side]);
	nodes_free(mirror);
	drop_fd(&mirror->manifest);
	buffer_free(&mirror->unwritten);
	free(mirror);
}

int mirror_host_fd(const struct mirror *mirror) {
	return mirror->watches[SIDE_HOST].fd;
}

static uint64_t trusted_stamp(const struct version *version) {
	return version->is_racy ? STAMP_UNKNOWN : version->stamp;
}

void sync_agree(struct mirror *mirror, struct node *node, enum side from) {
	version_assign(&node->base, &node->now[from]);
	for (enum side side = 0; side < SIDE_COUNT; side++)
		node->agreed[side] = trusted_stamp(&node->now[side]);
	node->base_id = version_identity(&mirror->config->copy, node->path);
	node->is_pending = node->is_conflict = false;
	node_relist(mirror, node);
	agreements_note(mirror, node);
}

void sync_accept_copy(struct mirror *mirror, struct node *node) {
	version_hash(mirror, node, SIDE_COPY);
	sync_agree(mirror, node, SIDE_COPY);
	node->agreed[SIDE_HOST] = node->now[SIDE_HOST].stamp; /* No hash could stand for it. */
	agreements_note(mirror, node);
}

static bool sides_match(const struct mirror *mirror, struct node *node) {
	const struct version *host = &node->now[SIDE_HOST], *copy = &node->now[SIDE_COPY];
	if (host->mode == copy->mode && (host->size == copy->size || gitdir_is_index(node->path)))
		version_hash(mirror, node, SIDE_HOST);
	return version_matches(mirror, node, SIDE_COPY, host);
}

/* Whether that side really differs from the base. If only its stamp does, that is renewed. */
static bool has_changed(struct mirror *mirror, struct node *node, enum side side) {
	if (!node_differs(node, side))
		return false;
	if (!version_matches(mirror, node, side, &node->base))
		return true;
	node->agreed[side] = trusted_stamp(&node->now[side]);
	agreements_note(mirror, node);
	return false;
}

/* A pending change may meet a host change later, and only the base's hash can then tell whether
 * that is real. The host still has the base, so it is hashed now. */
static void hash_base(struct mirror *mirror, struct node *node) {
	const struct version *host = &node->now[SIDE_HOST];
	if (!node->base.hashed && node->base.mode == host->mode && node->base.size == host->size &&
	    version_hash(mirror, node, SIDE_HOST) == 0 && host->hashed) {
		version_set_hash(&node->base, host->hashed);
		agreements_note(mirror, node);
	}
}

static enum decision decide(struct mirror *mirror, struct node *node) {
	if (node->now[SIDE_HOST].mode != 0 && node_is_masked(mirror, node->path))
		version_clear(&node->now[SIDE_HOST]);
	const bool is_disposable = node->agreed[SIDE_COPY] == STAMP_DISPOSABLE;
	if (!node_differs(node, SIDE_HOST) && !node_differs(node, SIDE_COPY) && !is_disposable)
		return DECISION_AGREED;
	if (sides_match(mirror, node)) {
		if (!node_differs(node, SIDE_COPY) && !gitdir_is_index(node->path))
			pull_times(mirror, node); /* The host's file was touched, perhaps for make's sake. */
		sync_agree(mirror, node, SIDE_HOST);
		return DECISION_AGREED;
	}
	const bool host_has_changed = is_disposable || has_changed(mirror, node, SIDE_HOST);
	if (!has_changed(mirror, node, SIDE_COPY))
		return host_has_changed ? DECISION_PULL : DECISION_AGREED;
	if (index_has_restored(mirror, node))
		return sync_accept_copy(mirror, node), DECISION_AGREED;
	if (!host_has_changed)
		return hash_base(mirror, node), DECISION_PENDING;
	const bool are_folders =
		S_ISDIR(node->now[SIDE_HOST].mode) && S_ISDIR(node->now[SIDE_COPY].mode);
	return are_folders ? DECISION_PULL : DECISION_CONFLICT;
}

/* Takes the outcome of pull_remove or pull_write. */
static void note_outcome(struct pass *pass, size_t index, int outcome, enum decision done) {
	/* A host file that has changed again meanwhile is tried again, and is no failure. */
	if (outcome < 0 && errno != ESTALE && pass->failures++ == 0) {
		const int errnum = errno;
		auto_buffer struct buffer name = { 0 };
		escape_json(&name, pass->nodes[index]->path, strnlen(pass->nodes[index]->path, 200));
		pass->first_failure = xasprintf("\"%s\": %s", buffer_text(&name), strerror(errnum));
		errno = errnum;
	}
	/* What the caller may not read is left out, until it changes. */
	pass->decisions[index] = outcome > 0       ? done
	                         : outcome == 0    ? DECISION_CONFLICT
	                         : errno == EACCES ? DECISION_AGREED
	                                           : DECISION_FAILED;
}

/* Backwards, so that a folder is emptied before it is removed. */
static void remove_old(struct pass *pass) {
	for (size_t i = pass->count; i-- > 0;) {
		struct node *node = pass->nodes[i];
		const mode_t host = node->now[SIDE_HOST].mode, copy = node->now[SIDE_COPY].mode;
		if (pass->decisions[i] != DECISION_PULL ||
		    (host != 0 && (copy == 0 || S_ISDIR(host) == S_ISDIR(copy))))
			continue;
		const int outcome = copy == 0 ? 1 : pull_remove(pass->mirror, node);
		const bool keeps_folder = outcome == 0 && host == 0 && S_ISDIR(copy);
		note_outcome(pass, i, keeps_folder ? 1 : outcome,
		             keeps_folder ? DECISION_PENDING
		             : host == 0  ? DECISION_AGREED
		                          : DECISION_PULL);
		if (keeps_folder || (outcome > 0 && host == 0))
			sync_agree(pass->mirror, node, SIDE_HOST);
		if (keeps_folder) { /* It holds files of the session's own, so it now counts as added. */
			node->agreed[SIDE_COPY] = STAMP_ABSENT;
			agreements_note(pass->mirror, node);
		}
	}
}

/* A git index comes after the files, because it caches their inodes. */
static void write_new(struct pass *pass, bool indexes) {
	for (size_t i = 0; i < pass->count; i++)
		if (pass->decisions[i] == DECISION_PULL && gitdir_is_index(pass->nodes[i]->path) == indexes)
			note_outcome(pass, i, pull_write(pass->mirror, pass->nodes[i]), DECISION_AGREED);
}

/* A conflict or a failure stays dirty, since a change to another path may settle it. Children go
 * first, so that pruning one never frees a node that is still to come. */
static void settle(const struct pass *pass) {
	struct mirror *mirror = pass->mirror;
	for (size_t i = pass->count; i-- > 0;) {
		struct node *node = pass->nodes[i];
		/* A folder that the copy had removed may have been put back, for a file in it. */
		const bool is_restored =
			pass->decisions[i] == DECISION_PENDING && !node_differs(node, SIDE_COPY);
		const enum decision decision = is_restored ? DECISION_AGREED : pass->decisions[i];
		mirror->has_new_conflict |= decision == DECISION_CONFLICT && !node->is_conflict;
		node->is_conflict = decision == DECISION_CONFLICT;
		node->is_pending = decision == DECISION_PENDING || decision == DECISION_CONFLICT;
		node->is_dirty = false;
		node_relist(mirror, node);
		if (decision == DECISION_CONFLICT || decision == DECISION_FAILED)
			node_mark_dirty(mirror, node);
		node_prune(mirror, node);
	}
}

static int by_path(const void *a, const void *b) {
	return path_order(*(struct node *const *)a, *(struct node *const *)b);
}

static void reconcile(struct mirror *mirror, struct strlist *hints) {
	auto_free struct node **nodes = mirror->dirty;
	auto_free enum decision *decisions = xrealloc(NULL, mirror->dirty_count, sizeof *decisions);
	struct pass pass = { mirror, nodes, decisions, .count = mirror->dirty_count };
	mirror->dirty = NULL;
	mirror->dirty_count = 0;
	qsort(nodes, pass.count, sizeof(struct node *), by_path);
	for (size_t i = 0; i < pass.count; i++)
		decisions[i] = decide(mirror, nodes[i]);
	diverged_hold_back(mirror, nodes, decisions, pass.count);
	remove_old(&pass);
	write_new(&pass, false);
	write_new(&pass, true);
	settle(&pass);
	auto_free char *hint =
		pass.failures == 0
			? NULL
			: xasprintf("%zu of the host's files could not be brought into the session, "
	                    "such as %s.",
	                    pass.failures, pass.first_failure);
	if (hint && hints->count < 4 && !strlist_has(hints, hint))
		strlist_add(hints, hint);
	free(pass.first_failure);
}

static bool has_pending_history(const struct mirror *mirror) {
	const struct node *node;
	LIST_FOREACH(node, &mirror->changed, changed_link) {
		const size_t length = node->is_pending ? gitdir_length(node->path) : 0;
		if (length > 0 &&
		    (gitdir_is_object(node->path) || text_starts_with(node->path + length, "/refs/")))
			return true;
	}
	return false;
}

static void mark_subtree(struct mirror *mirror, struct node *node) {
	struct node *child;
	node_mark_dirty(mirror, node);
	LIST_FOREACH(child, &node->children, sibling)
		mark_subtree(mirror, child);
}

/* A file that is in the copy already can become masked, as the target of a new link .env does. */
static void update_masks(struct mirror *mirror) {
	const struct mirror_config *config = mirror->config;
	const size_t known = config->masks->count;
	config->update_masks(config->context);
	for (size_t i = known; i < config->masks->count; i++) {
		struct node *node = node_find(mirror, config->masks->items[i]);
		if (node)
			mark_subtree(mirror, node);
	}
}

int mirror_sync(struct mirror *mirror, bool scans, struct strlist *hints, struct error *err) {
	const struct mirror_config *config = mirror->config;
	const int64_t began = clock_read(CLOCK_REALTIME);
	scans |= mirror->needs_scan;
	mirror->needs_scan = true; /* Events that were read are lost if this fails halfway. */
	const size_t dirty_before = mirror->dirty_count;
	if (observe_changes(mirror, SIDE_HOST, scans, err) < 0)
		return -1;
	if (config->update_masks && (scans || mirror->dirty_count > dirty_before))
		update_masks(mirror);
	if (observe_changes(mirror, SIDE_COPY, scans, err) < 0)
		return -1;
	mirror->needs_scan = false;
	if (mirror->dirty_count == 0)
		return agreements_flush(mirror, err);
	node_expect_delay(mirror);
	reconcile(mirror, hints);
	const bool had_pending_history = mirror->has_pending_history;
	mirror->has_pending_history = has_pending_history(mirror);
	if (!mirror->has_pending_history)
		mirror->git_agreed_at = began;
	else if (!had_pending_history)
		agreements_note_git_time(mirror);
	return agreements_flush(mirror, err);
}
