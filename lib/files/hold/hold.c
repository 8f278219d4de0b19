#include <string.h>

#include "base/text/text.h"
#include "files/git/gitdir.h"
#include "files/hold/rules.h"

/* How much of the path is folders that the last change cleared, so that depth is paid for once. */
static size_t cleared_part(const struct rules *rules, const char *path) {
	size_t part = 0;
	for (size_t i = 0; i < rules->cleared.size && path[i] == rules->cleared.data[i]; i++)
		part = path[i] == '/' ? i + 1 : part;
	return part;
}

static size_t parent_length(const char *path, size_t length) {
	const char *slash = memrchr(path, '/', length);
	return slash ? (size_t)(slash - path) : 0;
}

/* The length of the folder that holds the first .git, in any letter case; 0 if there is none. */
static size_t outside_git(const char *path) {
	for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
		auto_free char *name = names_fold(slash + 1, strcspn(slash + 1, "/"));
		if (strcasecmp(name, ".git") == 0)
			return (size_t)(slash - path);
	}
	return 0;
}

static bool is_special(const struct change *change) {
	const mode_t mode = change->after.mode;
	const char *staging = strcasestr(change->path, CHANGES_STAGING);
	return (mode != 0 && !S_ISREG(mode) && !S_ISDIR(mode) && !S_ISLNK(mode)) ||
	       (staging && (staging == change->path || staging[-1] == '/'));
}

/* The rules that look at one change alone. */
static enum hold judge(struct rules *rules, struct change *change) {
	const char *path = change->path;
	const bool is_in_git = gitdir_length(path) > 0;
	size_t *length = &change->held_length, bare_length;
	*length = strlen(path);
	if (change->held >= HOLD_FINAL)
		return change->held;
	if (is_special(change))
		return HOLD_SPECIAL;

	const size_t cleared = cleared_part(rules, path);
	const bool is_trusted = names_are_trusted(rules, path, 0);
	enum hold hold = HOLD_NONE;
	if (!is_trusted) {
		hold = names_judge(rules, path + cleared, !S_ISDIR(change->after.mode), length);
		*length += cleared;
	}
	if (hold != HOLD_NONE)
		return hold;
	const size_t outer = outside_git(path);
	if ((is_in_git ? !repository_is_safe(rules, change) : outer > 0) &&
	    !names_are_trusted(rules, path, outer)) {
		*length = gitdir_length(path) ?: strlen(path);
		return HOLD_DOT_PATH;
	}
	if (repository_is_bare(rules, path, cleared, &bare_length)) {
		*length = bare_length;
		return names_are_trusted(rules, path, parent_length(path, bare_length)) ? HOLD_NONE
		                                                                        : HOLD_REPOSITORY;
	}
	if (is_trusted)
		return HOLD_NONE;
	if (!is_in_git) {
		buffer_cut(&rules->cleared, 0);
		buffer_add(&rules->cleared, path, (size_t)(basename(path) - path));
	}
	return change->link && !links_is_safe(rules, change) ? HOLD_LINK : HOLD_NONE;
}

static bool is_new_folder(const struct change *change) {
	return change && S_ISDIR(change->after.mode) && !S_ISDIR(change->before.mode);
}

static bool is_vital(const struct rules *rules, const char *path) {
	for (size_t i = 0; i < rules->whole.count; i++) {
		const char *tail = rules->whole.items[i];
		const size_t rest = strlen(path) - strlen(tail);
		if (text_ends_with(path, tail) && (rest == 0 || path[rest - 1] == '/'))
			return true;
	}
	return false;
}

/* A venv without its pyvenv.cfg is worse than none: it looks right, and uses the wrong packages. */
static void hold_broken_folders(const struct rules *rules) {
	struct change_set *set = rules->set;
	for (const struct change *vital = set->items; vital < set->items + set->count; vital++) {
		if (!vital->held || !is_vital(rules, vital->path))
			continue;
		const size_t length = parent_length(vital->path, strlen(vital->path));
		auto_free char *path = xcheck(strndup(vital->path, length));
		const struct change *folder = changes_find(set, path);
		if (!is_new_folder(folder) || folder->held)
			continue;
		const size_t first = (size_t)(folder - set->items), end = changes_end_of(set, first);
		for (struct change *change = &set->items[first]; change < set->items + end; change++) {
			if (change->held < HOLD_FINAL && !names_are_trusted(rules, change->path, 0)) {
				change->held = HOLD_FOLDER;
				change->held_length = length;
			}
		}
	}
}

/* A new folder that would be empty only because all in it is held is not made. */
static void hold_emptied_folders(struct change_set *set) {
	size_t next_written = set->count;
	for (size_t i = set->count; i-- > 0;) {
		struct change *change = &set->items[i];
		const size_t end = is_new_folder(change) && !change->held ? changes_end_of(set, i) : 0;
		if (end > i + 1 && next_written >= end) {
			change->held = change[1].held < HOLD_FINAL ? change[1].held : HOLD_FOLDER;
			change->held_length = strlen(change->path);
		}
		next_written = change->held ? next_written : i;
	}
}

void hold_judge(struct change_set *set, const struct worktree *target,
                const struct hold_lists *lists) {
	struct rules rules = { .harmless = lists->harmless,
		                   .names = lists->names,
		                   .whole = lists->whole,
		                   .trusted = lists->trusted,
		                   .set = set,
		                   .target = target };
	if (set->count == 0)
		return;
	for (size_t i = 0; i < set->count; i++)
		set->items[i].held = judge(&rules, &set->items[i]);
	hold_broken_folders(&rules);
	repository_hold_together(&rules);
	moves_hold(&rules);
	hold_emptied_folders(set);
	buffer_free(&rules.cleared);
}
