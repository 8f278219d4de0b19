/* moves.c: if a file was moved to a held path, holds the removal of its old path too, so that the
 * host does not lose the file.
 *
 * A rename is detected by the file's id. A move by copy and delete, as mv does across mounts,
 * changes the id, so it is guessed from the contents, the name or the lines in common. A wrong
 * guess only leaves an extra file on the host. */
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "base/text/text.h"
#include "files/git/gitdir.h"
#include "files/hold/rules.h"
#include "files/hold/similar.h"

/* A key (id, hash, mtime or name) that a held file would match if it was moved from `place`. */
struct move_key {
	char *text;
	struct change *place;
	bool is_used;
};

struct search {
	const struct rules *rules;
	struct move_key *keys; /* sorted */
	size_t key_count;
	struct change **pending; /* held changes whose old path is still to be found */
	size_t pending_count;
};

static char *id_key(uint64_t id) {
	return xasprintf("id %" PRIu64, id);
}

/* A sparse file is keyed by size alone, because its two hashes may use different methods. */
static char *bytes_key(const struct file_state *state, enum hash_method method) {
	return xasprintf("bytes %" PRId64 " %s", state->size,
	                 method == HASH_SPARSE ? "" : state->sha256.hex);
}

/* Empty files all have the same hash, so use the mtime, which mv keeps even when it copies. */
static char *time_key(const struct file_state *state, struct timespec time) {
	return xasprintf("time %" PRId64 " %ld %s", time.tv_sec, time.tv_nsec, state->sha256.hex);
}

/* Keyed by the path with each component's leading dot removed, so that "a" matches ".a". */
static char *name_key(const char *path, mode_t mode) {
	struct buffer text = { 0 };
	buffer_printf(&text, "name %o ", mode & S_IFMT);
	for (const char *at = path; *at != '\0'; at++)
		if (*at != '.' || (at > path && at[-1] != '/'))
			buffer_add(&text, at, 1);
	return text.data;
}

static void add_key(struct search *search, struct change *place, char *text) {
	search->keys = xgrow(search->keys, search->key_count, sizeof *search->keys);
	search->keys[search->key_count++] = (struct move_key){ text, place, false };
}

static int by_text(const void *a, const void *b) {
	return strcmp(((const struct move_key *)a)->text, ((const struct move_key *)b)->text);
}

static int by_id(const void *a, const void *b) {
	const uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
	return (left > right) - (left < right);
}

/* Whether applying the change would delete or replace the file that the host has at its path. */
static bool loses_file(const struct change *change) {
	return !change->held && change->before.mode != 0 &&
	       (change->old_id == 0 || change->old_id != change->new_id) &&
	       !(S_ISDIR(change->before.mode) && S_ISDIR(change->after.mode));
}

static void add_guesses(struct search *search, struct change *place) {
	const struct file_state *old = &place->before;
	struct stat info;
	if (place->after.mode == 0)
		add_key(search, place, name_key(place->path, old->mode));
	if (*old->sha256.hex == '\0')
		return;
	if (place->after.mode == 0 && old->size > 0)
		add_key(search, place, bytes_key(old, old->method));
	else if (old->size == 0 && worktree_stat(search->rules->target, place->path, &info) == 0)
		add_key(search, place, time_key(old, info.st_mtim));
}

/* Builds the sorted keys, and sets is_traced[i] for each change whose old file's id still exists in
 * the set. */
static void collect_keys(struct search *search, bool *is_traced) {
	const struct change_set *set = search->rules->set;
	auto_free uint64_t *ids = xrealloc(NULL, set->count, sizeof *ids);
	for (size_t i = 0; i < set->count; i++)
		ids[i] = set->items[i].new_id;
	qsort(ids, set->count, sizeof *ids, by_id);
	for (size_t i = 0; i < set->count; i++) {
		struct change *place = &set->items[i];
		is_traced[i] =
			place->old_id && bsearch(&place->old_id, ids, set->count, sizeof *ids, by_id);
		if (loses_file(place) && is_traced[i])
			add_key(search, place, id_key(place->old_id));
		else if (loses_file(place) && gitdir_length(place->path) == 0)
			add_guesses(search, place);
	}
	if (search->key_count > 0)
		qsort(search->keys, search->key_count, sizeof *search->keys, by_text);
}

static void hold(struct search *search, struct change *change) {
	if (change->held)
		return;
	change->held = HOLD_MOVED;
	change->held_length = strlen(change->path);
	search->pending[search->pending_count++] = change;
}

/* Holds the change at `place`, and those that would conflict with keeping the old file: a file that
 * replaces one of its parent folders, or the contents of a folder that replaces it. */
static void keep_place(struct search *search, struct change *place) {
	const struct change_set *set = search->rules->set;
	auto_free char *ancestor = xstrdup(place->path);
	hold(search, place);
	if (S_ISDIR(place->after.mode)) {
		const size_t first = (size_t)(place - set->items), end = changes_end_of(set, first);
		for (size_t i = first; i < end; i++)
			hold(search, &set->items[i]);
	}
	for (char *slash; (slash = strrchr(ancestor, '/'));) {
		*slash = '\0';
		struct change *above = changes_find(set, ancestor);
		if (above && above->after.mode != 0 && !S_ISDIR(above->after.mode))
			hold(search, above);
	}
}

/* Holds every old path whose key is `text`, and returns whether there was one. Frees `text`. */
static bool hold_matches(struct search *search, const struct change *held, char *text) {
	auto_free char *owned = text;
	const struct move_key wanted = { .text = owned };
	if (search->key_count == 0)
		return false;
	struct move_key *key =
		bsearch(&wanted, search->keys, search->key_count, sizeof wanted, by_text);
	if (!key || key->is_used)
		return key != NULL;
	while (key > search->keys && by_text(key - 1, &wanted) == 0)
		key--;
	for (; key < search->keys + search->key_count && by_text(key, &wanted) == 0; key++) {
		key->is_used = true;
		/* --trust on the old path lets its removal through, unless the new path can never be
		 * written. */
		if (held->held >= HOLD_FINAL || !names_are_trusted(search->rules, key->place->path, 0))
			keep_place(search, key->place);
	}
	return true;
}

static void find_old_places(struct search *search) {
	while (search->pending_count > 0) {
		struct change *held = search->pending[--search->pending_count];
		const struct file_state *new = &held->after;
		if (new->mode == 0 || hold_matches(search, held, id_key(held->new_id)))
			continue;
		const bool has_bytes = hold_matches(search, held, bytes_key(new, HASH_BYTES)) ||
		                       hold_matches(search, held, bytes_key(new, HASH_SPARSE));
		const bool has_time = hold_matches(search, held, time_key(new, held->modified_at));
		const bool has_name = held->kind == CHANGE_ADDED &&
		                      hold_matches(search, held, name_key(held->path, new->mode));
		if (held->new_id == CHANGE_ID_UNKNOWN && (has_bytes || has_time || has_name))
			held->new_id = 0;
	}
}

/* Replacing a file with an edited copy, as `sed -i` does, is not a move. */
static bool is_edit(const struct rules *rules, const struct change *change) {
	return S_ISREG(change->after.mode) && similar_is_edit(rules->set, rules->target, change);
}

static void find_by_lines(struct search *search, const bool *is_traced) {
	const struct rules *rules = search->rules;
	auto_similar struct similar held_lines = { 0 };
	for (size_t i = 0; i < rules->set->count; i++) {
		struct change *place = &rules->set->items[i];
		if (is_traced[i] || !loses_file(place) || !S_ISREG(place->before.mode) ||
		    *place->before.sha256.hex == '\0' || gitdir_length(place->path) > 0 ||
		    names_are_trusted(rules, place->path, 0))
			continue;
		if (!held_lines.bits)
			similar_learn_held(&held_lines, rules->set);
		if (similar_knows_file(&held_lines, rules->target, place->path) && !is_edit(rules, place))
			keep_place(search, place);
	}
}

void moves_hold(const struct rules *rules) {
	const struct change_set *set = rules->set;
	auto_free struct change **pending = xrealloc(NULL, set->count, sizeof(struct change *));
	auto_free bool *is_traced = xrealloc(NULL, set->count, sizeof *is_traced);
	struct search search = { .rules = rules, .pending = pending };
	for (size_t i = 0; i < set->count; i++)
		if (set->items[i].held && set->items[i].after.mode != 0)
			pending[search.pending_count++] = &set->items[i];
	if (search.pending_count > 0) {
		collect_keys(&search, is_traced);
		find_old_places(&search);
		find_by_lines(&search, is_traced);
		find_old_places(&search);
	}
	for (size_t i = 0; i < search.key_count; i++)
		free(search.keys[i].text);
	free(search.keys);
}

const struct change *moves_find_unknown(const struct change_set *set) {
	const struct change *unknown = NULL;
	bool loses_any = false;
	for (const struct change *change = set->items; change < set->items + set->count; change++) {
		if (change->held && change->kind == CHANGE_ADDED && change->new_id == CHANGE_ID_UNKNOWN)
			unknown = change;
		loses_any |=
			loses_file(change) && S_ISREG(change->before.mode) && gitdir_length(change->path) == 0;
	}
	return loses_any ? unknown : NULL;
}
