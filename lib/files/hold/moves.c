/* moves.c: a move is one change. If its new place is held, its old place stays as it is.
 *
 * A rename keeps the file's id. A move by copying, as mv makes between mounts, does not; that is
 * told by the bytes, the name or the lines. A wrong guess only leaves a file on the host. */
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "base/text/text.h"
#include "files/git/gitdir.h"
#include "files/hold/rules.h"
#include "files/hold/similar.h"

/* Something that a held change would have in common with `place`, had it come from there. */
struct clue {
	char *text;
	struct change *place;
	bool is_used;
};

struct search {
	const struct rules *rules;
	struct clue *clues; /* sorted */
	size_t clue_count;
	struct change **pending; /* held changes whose old place is still to be found */
	size_t pending_count;
};

static char *id_clue(uint64_t id) {
	return xasprintf("id %" PRIu64, id);
}

/* Two hashes of a sparse file may have been taken in different ways. */
static char *bytes_clue(const struct file_state *state, enum hash_method method) {
	return xasprintf("bytes %" PRId64 " %s", state->size,
	                 method == HASH_SPARSE ? "" : state->sha256.hex);
}

/* Empty files are all alike, but mv keeps the time even when it copies. */
static char *time_clue(const struct file_state *state, struct timespec time) {
	return xasprintf("time %" PRId64 " %ld %s", time.tv_sec, time.tv_nsec, state->sha256.hex);
}

/* The path without the dot at the start of any piece. */
static char *name_clue(const char *path, mode_t mode) {
	struct buffer text = { 0 };
	buffer_printf(&text, "name %o ", mode & S_IFMT);
	for (const char *at = path; *at != '\0'; at++)
		if (*at != '.' || (at > path && at[-1] != '/'))
			buffer_add(&text, at, 1);
	return text.data;
}

static void add_clue(struct search *search, struct change *place, char *text) {
	search->clues = xgrow(search->clues, search->clue_count, sizeof *search->clues);
	search->clues[search->clue_count++] = (struct clue){ text, place, false };
}

static int by_text(const void *a, const void *b) {
	return strcmp(((const struct clue *)a)->text, ((const struct clue *)b)->text);
}

static int by_id(const void *a, const void *b) {
	const uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
	return (left > right) - (left < right);
}

/* Whether applying it takes away the file that the host has there. */
static bool loses_file(const struct change *change) {
	return !change->held && change->before.mode != 0 &&
	       (change->old_id == 0 || change->old_id != change->new_id) &&
	       !(S_ISDIR(change->before.mode) && S_ISDIR(change->after.mode));
}

static void add_guesses(struct search *search, struct change *place) {
	const struct file_state *old = &place->before;
	struct stat info;
	if (place->after.mode == 0)
		add_clue(search, place, name_clue(place->path, old->mode));
	if (*old->sha256.hex == '\0')
		return;
	if (place->after.mode == 0 && old->size > 0)
		add_clue(search, place, bytes_clue(old, old->method));
	else if (old->size == 0 && worktree_stat(search->rules->target, place->path, &info) == 0)
		add_clue(search, place, time_clue(old, info.st_mtim));
}

/* Sets is_traced[i] for each change whose old file is known to live on, under its id. */
static void collect_clues(struct search *search, bool *is_traced) {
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
			add_clue(search, place, id_clue(place->old_id));
		else if (loses_file(place) && gitdir_length(place->path) == 0)
			add_guesses(search, place);
	}
	if (search->clue_count > 0)
		qsort(search->clues, search->clue_count, sizeof *search->clues, by_text);
}

static void hold(struct search *search, struct change *change) {
	if (change->held)
		return;
	change->held = HOLD_MOVED;
	change->held_length = strlen(change->path);
	search->pending[search->pending_count++] = change;
}

/* Also holds what would need the place: a file instead of its folder, or a folder instead of it. */
static void keep_place(struct search *search, struct change *place) {
	const struct change_set *set = search->rules->set;
	auto_free char *way = xstrdup(place->path);
	hold(search, place);
	if (S_ISDIR(place->after.mode)) {
		const size_t first = (size_t)(place - set->items), end = changes_end_of(set, first);
		for (size_t i = first; i < end; i++)
			hold(search, &set->items[i]);
	}
	for (char *slash; (slash = strrchr(way, '/'));) {
		*slash = '\0';
		struct change *above = changes_find(set, way);
		if (above && above->after.mode != 0 && !S_ISDIR(above->after.mode))
			hold(search, above);
	}
}

/* Takes `text` over, and returns whether any place has that clue. */
static bool follow_clue(struct search *search, const struct change *held, char *text) {
	auto_free char *owned = text;
	const struct clue wanted = { .text = owned };
	if (search->clue_count == 0)
		return false;
	struct clue *clue = bsearch(&wanted, search->clues, search->clue_count, sizeof wanted, by_text);
	if (!clue || clue->is_used)
		return clue != NULL;
	while (clue > search->clues && by_text(clue - 1, &wanted) == 0)
		clue--;
	for (; clue < search->clues + search->clue_count && by_text(clue, &wanted) == 0; clue++) {
		clue->is_used = true;
		/* Trusting the old place gives it up, unless the new one can never be written. */
		if (held->held >= HOLD_FINAL || !names_are_trusted(search->rules, clue->place->path, 0))
			keep_place(search, clue->place);
	}
	return true;
}

static void find_old_places(struct search *search) {
	while (search->pending_count > 0) {
		struct change *held = search->pending[--search->pending_count];
		const struct file_state *new = &held->after;
		if (new->mode == 0 || follow_clue(search, held, id_clue(held->new_id)))
			continue;
		const bool has_bytes = follow_clue(search, held, bytes_clue(new, HASH_BYTES)) ||
		                       follow_clue(search, held, bytes_clue(new, HASH_SPARSE));
		const bool has_time = follow_clue(search, held, time_clue(new, held->modified_at));
		const bool has_name = held->kind == CHANGE_ADDED &&
		                      follow_clue(search, held, name_clue(held->path, new->mode));
		if (held->new_id == CHANGE_ID_UNKNOWN && (has_bytes || has_time || has_name))
			held->new_id = 0;
	}
}

/* Replacing a file by an edited copy, as `sed -i` does, is no move. */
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
		collect_clues(&search, is_traced);
		find_old_places(&search);
		find_by_lines(&search, is_traced);
		find_old_places(&search);
	}
	for (size_t i = 0; i < search.clue_count; i++)
		free(search.clues[i].text);
	free(search.clues);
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
