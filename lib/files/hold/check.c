/* check.c: refuses a change set if applying it without its held changes would leave the host's
 * files or repository inconsistent. */
#include <fcntl.h>
#include <string.h>

#include "base/text/text.h"
#include "files/git/gitdir.h"
#include "files/git/index.h"
#include "files/git/stash.h"
#include "files/hold/rules.h"

enum { NAMED_ONE_BY_ONE = 4 };

struct check {
	const struct change_set *set;
	const struct worktree *host;
	bool ran_git;
	bool *is_needed; /* for each change: it is held, and a repository is inconsistent without it */
	bool has_unread_index;
	/* Only where held changes are kept: for each, what the host's index has staged at its path. */
	struct digest *staged;
};

/* Whether any data in the .git folder at `git` changes, held or not. */
static bool changes_data(const struct check *check, const char *git) {
	const struct change_set *set = check->set;
	size_t low = 0;
	for (size_t high = set->count; low < high;) {
		const size_t middle = low + (high - low) / 2;
		if (path_compare(set->items[middle].path, git) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < set->count && path_is_within(git, set->items[low].path); low++)
		if (gitdir_classify(check->host, set->items[low].path).role != GITDIR_SETTING)
			return true;
	return false;
}

/* Whether the .git folder is masked or is being removed. Such a repository is not touched, so its
 * held changes do not block the apply. */
static bool is_left_alone(const struct check *check, const struct change *change,
                          size_t git_length) {
	auto_free char *git = xcheck(strndup(change->path, git_length));
	const struct change *folder = changes_find(check->set, git);
	return folder && (!S_ISDIR(folder->after.mode) || folder->held >= HOLD_FINAL);
}

static bool removes_a_repository(const struct change_set *set) {
	for (const struct change *change = set->items; change < set->items + set->count; change++)
		if (change->after.mode == 0 && S_ISDIR(change->before.mode) &&
		    text_equal(basename(change->path), ".git"))
			return true;
	return false;
}

static bool is_required(const struct check *check, const struct change *change, bool may_be_moved) {
	const struct gitdir_path place = gitdir_classify(check->host, change->path);
	if (place.role == GITDIR_OUTSIDE || change->held_length < place.git_length)
		return false;
	if (change->path[place.git_length] ==
	    '\0') /* The path is .git itself. A .git file is what attaches a submodule or a worktree. */
		return check->ran_git && change->held < HOLD_FINAL &&
		       S_ISREG(change->after.mode ?: change->old_mode);
	if (is_left_alone(check, change, place.git_length))
		return false;
	if (!text_equal(place.rest, "config") || change->after.mode == 0)
		return place.role != GITDIR_SETTING;
	return (may_be_moved && change->kind == CHANGE_ADDED) ||
	       repository_judge_config(check->set, check->host, change) == CONFIG_STRUCTURE;
}

static void find_held_data(const struct check *check) {
	const bool may_be_moved = removes_a_repository(check->set);
	for (size_t i = 0; i < check->set->count; i++) {
		const struct change *change = &check->set->items[i];
		if (change->held && change->held != HOLD_GIT)
			check->is_needed[i] = is_required(check, change, may_be_moved);
	}
}

static bool is_held_file_in(const struct change *change, const char *folder) {
	return change->held && gitdir_length(change->path) == 0 &&
	       (*folder == '\0' || path_is_within(folder, change->path));
}

/* Marks the held files that `git stash` may have removed or restored. They can be untracked, so no
 * index lists them. */
static void find_stashed(const struct check *check, const char *folder, const char *git) {
	auto_free char *path = path_join(git, STASH_LIST);
	const struct change *list = changes_find(check->set, path);
	auto_buffer struct buffer after = { 0 };
	if (!list || (list->after.mode != 0 && !changes_read(check->set, list, 2 << 20, &after)))
		return;
	const struct stash_change stashes = stash_compare(check->host, git, &after);
	for (size_t i = 0; i < check->set->count && (stashes.adds || stashes.drops_untracked); i++) {
		const struct change *change = &check->set->items[i];
		if (is_held_file_in(change, folder) && !S_ISDIR(change->after.mode ?: change->old_mode))
			check->is_needed[i] |=
				change->kind == CHANGE_DELETED ? stashes.adds : stashes.drops_untracked;
	}
}

/* It is called for the host's index and then for the new one. A kept file that both stage alike is
 * an unstaged edit, which the repository is whole without. */
static void note_tracked(const struct check *check, size_t position, struct digest entry) {
	struct digest *earlier = check->staged ? &check->staged[position] : NULL;
	check->is_needed[position] = !earlier || !text_equal(earlier->hex, entry.hex);
	if (earlier)
		*earlier = entry;
}

/* Marks the held files that the index tracks. If it cannot be read, all held files in `folder`
 * count as tracked. */
static void find_tracked(struct check *check, const char *folder, struct span index_bytes) {
	const struct change_set *set = check->set;
	auto_git_index struct git_index index = { 0 };
	if (!git_index_read_part(index_bytes.fd, index_bytes.offset, index_bytes.size, &index) ||
	    index.is_split) {
		for (size_t i = 0; i < set->count; i++) {
			if (is_held_file_in(&set->items[i], folder))
				check->is_needed[i] = check->has_unread_index = true;
		}
		return;
	}
	for (struct git_entry entry = { 0 }; git_index_next(&index, &entry);) {
		auto_free char *path = path_join(folder, entry.path);
		const struct change *change = changes_find(set, path);
		if (change && change->held)
			note_tracked(check, (size_t)(change - set->items),
			             git_index_entry_digest(&index, &entry));
	}
}

/* The path of the index of a repository whose top is `folder`; NULL if there is none. */
static char *find_index(const struct check *check, const char *folder) {
	auto_free char *git = path_join(folder, ".git");
	const struct change *change = changes_find(check->set, git);
	if (change && !(*folder == '\0' && check->host->own))
		return S_ISDIR(change->after.mode) && !change->held ? path_join(git, "index") : NULL;
	return worktree_find_index(check->host, folder);
}

/* A file is tracked if the index has it before the run or after it. */
static void compare_indexes(struct check *check, const char *folder, const char *index) {
	struct stat info;
	const bool is_absent = worktree_stat(check->host, index, &info) == 0 && info.st_mode == 0;
	auto_close int old = worktree_open_file(check->host, index, O_RDONLY);
	if (!is_absent)
		find_tracked(check, folder, (struct span){ old, 0, info.st_size });
	const struct change *change = changes_find(check->set, index);
	struct span new = { .fd = -1 };
	if (!change || change->after.mode == 0)
		return;
	changes_open(check->set, change, &new, &(struct error){ 0 });
	find_tracked(check, folder, new);
	drop_fd(&new.fd);
}

static void check_repository(struct check *check, const char *folder) {
	auto_free char *index = find_index(check, folder);
	auto_free char *git = index ? xcheck(strndup(index, gitdir_length(index))) : NULL;
	if (!git || !((check->ran_git && !check->staged) || changes_data(check, git)))
		return;
	auto_free char *stashes = path_join(git, STASH_LIST);
	struct check own = *check;
	/* A stash moves unstaged edits too. */
	own.staged = changes_find(check->set, stashes) ? NULL : check->staged;
	if (!own.staged || changes_find(check->set, index))
		compare_indexes(&own, folder, index);
	check->has_unread_index = own.has_unread_index;
	find_stashed(check, folder, git);
}

/* Checks each folder above a held file once, in case it is the top of a repository. */
static void find_held_tracked_files(struct check *check) {
	const char *previous = NULL;
	for (size_t i = 0; i < check->set->count; i++) {
		const struct change *change = &check->set->items[i];
		const char *path = change->path;
		if (!change->held || gitdir_length(path) > 0)
			continue;
		if (!previous)
			check_repository(check, "");
		for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
			const size_t length = (size_t)(slash - path);
			if (length >= change->held_length)
				break;
			if (previous && strncmp(previous, path, length + 1) == 0)
				continue;
			auto_free char *folder = xcheck(strndup(path, length));
			check_repository(check, folder);
		}
		previous = path;
	}
}

/* The command-line option that would release a held change. The path is hostile, so every byte that
 * is not plainly safe becomes the glob character "?". */
static char *option_for(const struct change *change, bool is_exact) {
	static const char plain[] = TEXT_ALNUM "._/+@-";
	size_t length = is_exact ? strlen(change->path) : change->held_length;
	if (length == gitdir_length(change->path) && change->path[length] == '/')
		/* Suggest the entry inside .git, never all of .git. */
		length += 1 + strcspn(change->path + length + 1, "/");
	auto_free char *glob = xcheck(strndup(change->path, length));
	const char *quote = glob[strspn(glob, plain)] != '\0' ? "'" : "";
	for (char *at = glob; *(at += strspn(at, plain)) != '\0'; at++)
		*at = '?';
	auto_free char *word = xasprintf("%s%s%s", quote, glob, quote);
	return change->held == HOLD_MASKED ? xasprintf("--show %s --trust %s", word, word)
	                                   : xasprintf("--trust %s", word);
}

static int refuse_repository(const struct check *check, struct error *err) {
	enum { OPTIONS_MAX_BYTES = 380 };
	auto_strlist struct strlist options = { 0 };
	const struct change *first = NULL;
	size_t count = 0, bytes = 0;
	for (size_t i = 0; i < check->set->count; i++)
		count += check->is_needed[i];
	for (size_t i = 0; i < check->set->count && bytes <= OPTIONS_MAX_BYTES; i++) {
		const struct change *change = &check->set->items[i];
		if (!check->is_needed[i])
			continue;
		first = first ?: change;
		/* In the sandbox, a worktree outside the workspace looks deleted, so git prunes it. */
		const bool prunes = change->after.mode == 0 && strstr(change->path, ".git/worktrees/");
		if (prunes || (change->held >= HOLD_FINAL && change->held != HOLD_MASKED)) {
			error_set(err, ERROR_HELD,
			          "git needs %.200s, which is held (%s), so nothing was written", change->path,
			          hold_name(change->held));
			return error_hint(err, "run that git command on the host");
		}
		auto_free char *option = option_for(change, count <= NAMED_ONE_BY_ONE);
		if (!strlist_has(&options, option) && (bytes += strlen(option) + 1) <= OPTIONS_MAX_BYTES)
			strlist_add(&options, option);
	}
	if (!first)
		return 0;
	auto_free char *others = count > 1 ? xasprintf(" and %zu more", count - 1) : xstrdup("");
	auto_free char *joined = strlist_join(&options, " ");
	error_set(err, ERROR_HELD,
	          "the repository would be half changed without the held %.200s%s, so nothing was "
	          "written%s",
	          first->path, others,
	          check->has_unread_index ? " (the index is split or unreadable, so every held file "
	                                    "counts as tracked; see git update-index --no-split-index)"
	                                  : "");
	return error_hint(err, "once you have read what is held, add %s%s", joined,
	                  bytes > OPTIONS_MAX_BYTES ? " and a --trust for each other held path" : "");
}

static int check_set(const struct change_set *set, const struct worktree *target, bool ran_git,
                     struct digest *staged, struct error *err) {
	auto_free bool *is_needed = xcheck(calloc(set->count + 1, sizeof *is_needed));
	struct check check = { set, target, ran_git, is_needed, false, staged };
	const struct change *unknown = moves_find_unknown(set);
	if (unknown) {
		auto_free char *option = option_for(unknown, true);
		error_set(err, ERROR_HELD,
		          "one of your files was moved to the held path %.200s, and there is no telling "
		          "which, so nothing was written",
		          unknown->path);
		return error_hint(err, "use --workspace-mode copy, which can always tell, or add %.300s",
		                  option);
	}
	find_held_data(&check);
	find_held_tracked_files(&check);
	return refuse_repository(&check, err);
}

int hold_check(const struct change_set *set, const struct worktree *target, bool ran_git,
               struct error *err) {
	return check_set(set, target, ran_git, NULL, err);
}

int hold_check_kept(const struct change_set *set, const struct worktree *target,
                    struct error *err) {
	auto_free struct digest *staged = xcheck(calloc(set->count + 1, sizeof *staged));
	return check_set(set, target, true, staged, err);
}
