#include "files/apply/undo.h"

#include <fcntl.h>
#include <string.h>

#include "base/clock.h"
#include "base/io/beneath.h"
#include "base/text/text.h"
#include "files/apply/records.h"
#include "files/git/gitdir.h"
#include "files/ref_races.h"

static int refuse_record(const char *name, struct error *err) {
	const bool is_later = errno == EPROTONOSUPPORT;
	error_errno(err, ERROR_IO, "read the undo record %s", name);
	return error_hint(err, is_later ? "a later agentrun wrote it; use that one"
	                                : "remove that folder from $XDG_STATE_HOME/agentrun/undo to "
	                                  "reach the records before it");
}

int undo_list(const struct worktree *target, struct undo_history *history, struct error *err) {
	auto_strlist struct strlist names = { 0 };
	auto_close int store = -1;
	if (records_list(target->path, &store, &names, err) < 0)
		return -1;
	history->heads = xcheck(calloc(names.count + 1, sizeof *history->heads));
	for (size_t i = 0; i < names.count; i++) {
		auto_free char *path = path_join(names.items[i], JOURNAL_FILE);
		if (journal_read_head(store, path, &history->heads[history->count++]) < 0)
			return refuse_record(names.items[i], err);
	}
	return 0;
}

/* Adds the change that reverses `step`. A step that was skipped, such as the removal of a folder
 * that was not empty, saved no old file and needs no reversal. */
static int add_reverse(struct change_set *set, const struct step *step, size_t index) {
	struct stat kept = { 0 };
	const struct step_names names = journal_names(index);
	const bool stays_folder = S_ISDIR(step->before.mode) && S_ISDIR(step->after.mode);
	if (step->before.mode != 0 && beneath_stat(set->source.top, names.old, &kept) < 0)
		return -1;
	if (stays_folder ? step->before.mode == step->after.mode
	                 : step->before.mode != 0 && kept.st_mode == 0)
		return 0;
	struct change *change = changes_add(set, step->path);
	change->before = step->after;
	change->after = step->before;
	change->old_mode = step->after.mode;
	change->offset = (int64_t)index;
	change->modified_at = step->new.modified_at;
	change->kind = step->before.mode == 0  ? CHANGE_DELETED
	               : step->after.mode == 0 ? CHANGE_ADDED
	                                       : CHANGE_MODIFIED;
	if (S_ISLNK(kept.st_mode) && !(change->link = beneath_read_link(set->source.top, names.old)))
		return -1;
	return 0;
}

/* Keeps the git objects that the apply added, if a ref or an index was written after it. Removing
 * an object that is referred to would corrupt the repository, while an unused one is harmless. */
static void keep_needed_objects(const struct worktree *target, struct change_set *set,
                                int64_t since, struct strlist *hints) {
	auto_free bool *keep = xrealloc(NULL, set->count, sizeof *keep);
	auto_free char *git = NULL;
	bool spares = false, has_spared = false;
	for (size_t i = 0; i < set->count; i++) {
		const char *path = set->items[i].path;
		const bool removes_object = set->items[i].after.mode == 0 && gitdir_is_object(path);
		if (removes_object && !(git && text_starts_with(path, git))) {
			free(git);
			git = xcheck(strndup(path, gitdir_length(path) + 1));
			/* File timestamps use the kernel's coarse clock, which lags by up to 10 ms. */
			spares = ref_races_find(target, set, git, since - 10 * MILLISECOND, true);
		}
		keep[i] = !(removes_object && spares);
		has_spared |= !keep[i];
	}
	changes_filter(set, keep);
	if (has_spared)
		strlist_add(
			hints,
			"The apply's git objects were left in place, since a ref or an index that was set "
			"later may need them.");
}

static int refuse_folder(const char *path, struct error *err) {
	auto_free char *above = xstrdup(path);
	bool is_found = false;
	for (char *slash; !is_found && (slash = strrchr(above, '/')) != above && slash;) {
		auto_strlist struct strlist names = { 0 };
		auto_close int store = -1;
		*slash = '\0';
		is_found = records_list(above, &store, &names, err) == 0 && names.count > 0;
	}
	error_set(err, ERROR_USAGE, "there is no apply to take back in %.400s", path);
	return is_found
	           ? error_hint(err, "a folder above it has one: write agentrun undo %.400s", above)
	           : error_hint(err, "name the folder that -w named; records expire, and --no-undo and "
	                             "--out keep none");
}

int undo_latest(const struct worktree *target, struct journal *undone, struct change_set *set,
                struct strlist *hints, struct error *err) {
	auto_strlist struct strlist names = { 0 };
	auto_close int lock = apply_lock(target, hints, err);
	auto_close int store = -1;
	if (lock < 0 || records_list(target->path, &store, &names, err) < 0)
		return -1;
	if (names.count == 0)
		return refuse_folder(target->path, err);
	const char *name = names.items[0];
	set->from = FROM_UNDO;
	set->source.top = beneath_open(store, name, O_RDONLY | O_DIRECTORY);
	if (set->source.top < 0 || journal_read(set->source.top, JOURNAL_FILE, undone) < 0)
		return refuse_record(name, err);
	for (size_t i = 0; i < undone->count; i++)
		if (add_reverse(set, &undone->steps[i], i) < 0)
			return refuse_record(name, err);
	changes_sort(set);
	keep_needed_objects(target, set, undone->time, hints);
	struct apply apply = { .set = set, .target = target, .undoes = name, .hints = hints };
	return apply_write(&apply, err);
}

void undo_history_free(struct undo_history *history) {
	for (size_t i = 0; i < history->count; i++)
		journal_free(&history->heads[i]);
	free(history->heads);
}
