/* repository.c: which parts of a git repository may be written. */
#include <fcntl.h>
#include <string.h>

#include "base/io/file.h"
#include "base/text/text.h"
#include "files/git/gitdir.h"
#include "files/git/harmless.h"
#include "files/hold/rules.h"

enum { READ_MAX_BYTES = 256 << 20 };

static bool read_new(const struct change_set *set, const struct change *change,
                     struct buffer *text) {
	return change->after.size <= READ_MAX_BYTES && change->holes <= READ_MAX_BYTES / 256 &&
	       change->inode == 0 && changes_read(set, change, READ_MAX_BYTES, text);
}

enum config_change repository_judge_config(const struct change_set *set,
                                           const struct worktree *host,
                                           const struct change *change) {
	auto_buffer struct buffer before = { 0 }, after = { 0 };
	auto_close int fd = worktree_open_file(host, change->path, O_RDONLY);
	const bool is_new = fd < 0 && (errno == ENOENT || errno == ENOTDIR);
	if ((!is_new && (fd < 0 || file_read_all(fd, READ_MAX_BYTES, &before) < 0)) ||
	    !read_new(set, change, &after))
		return CONFIG_OTHER;
	return harmless_config(is_new ? NULL : &before, &after);
}

/* On a case-insensitive file system, another spelling of a name whose contents are checked would
 * reach the same file and skip the check. So these folders allow only lower-case ASCII names. */
static bool has_other_spelling(const char *rest) {
	static const char plain[] = "abcdefghijklmnopqrstuvwxyz" TEXT_DIGITS "_.-/";
	const bool is_checked = path_is_within("rebase-merge", rest) ||
	                        path_is_within("sequencer", rest) ||
	                        path_is_within("objects/info", rest);
	return is_checked && rest[strspn(rest, plain)] != '\0';
}

bool repository_is_safe(const struct rules *rules, const struct change *change) {
	const struct gitdir_path place = gitdir_classify(rules->target, change->path);
	const mode_t mode = change->after.mode;
	auto_buffer struct buffer text = { 0 };
	/* For .git itself, only a folder is safe: a .git file points git elsewhere. */
	if (change->path[place.git_length] == '\0')
		return S_ISDIR(mode ?: change->old_mode);
	if (change->link || strstr(place.rest, "/."))
		return false;
	if (mode == 0 && text_has_word("index.lock MERGE_AUTOSTASH", " ", place.rest))
		return true;
	if (has_other_spelling(place.rest))
		return false;
	if (text_equal(place.rest, "config"))
		return repository_judge_config(rules->set, rules->target, change) == CONFIG_HARMLESS;
	/* Deleting the state of a rebase or bisect cannot make git run anything. */
	if (mode == 0 && place.role == GITDIR_UNSAFE)
		return text_starts_with(place.rest, "rebase-") || text_starts_with(place.rest, "BISECT_");
	if (place.role != GITDIR_DATA)
		return false;
	if (mode == 0)
		return !text_has_word("HEAD objects", " ", place.rest);
	return !harmless_needs_reading(place.rest) ||
	       (read_new(rules->set, change, &text) && harmless_data(place.rest, &text));
}

static bool will_exist(const struct rules *rules, const char *folder, const char *name) {
	auto_free char *path = xasprintf("%s%s", folder, name);
	const struct change *change = changes_find(rules->set, path);
	struct stat info;
	if (change && change->after.mode != 0)
		return true;
	return worktree_stat(rules->target, path, &info) == 0 && info.st_mode != 0;
}

bool repository_is_bare(const struct rules *rules, const char *path, size_t cleared,
                        size_t *length) {
	const size_t git = gitdir_length(path), end = (size_t)(basename(path) - path);
	const size_t first = cleared > 0 ? cleared + strcspn(path + cleared, "/") + 1 : 0;
	for (size_t at = first; at <= end && (git == 0 || at < git);
	     at += strcspn(path + at, "/") + 1) {
		auto_free char *folder = xcheck(strndup(path, at));
		*length = at > 0 ? at - 1 : strcspn(path, "/");
		if (will_exist(rules, folder, "HEAD") &&
		    (will_exist(rules, folder, "objects") || will_exist(rules, folder, "commondir")))
			return true;
	}
	/* On a case-insensitive file system, any spelling of HEAD would complete a bare repository. */
	*length = strlen(path);
	auto_free char *folder = xcheck(strndup(path, end));
	return git == 0 && strcasecmp(basename(path), "HEAD") == 0 && will_exist(rules, folder, "refs");
}

/* Holds all the changes in one .git folder if any of them, other than a setting, is held. Returns
 * the index after the last of them. */
static size_t hold_one_together(const struct rules *rules, size_t first, size_t length) {
	struct change_set *set = rules->set;
	auto_free char *git = xcheck(strndup(set->items[first].path, length));
	bool is_whole = true;
	size_t end = first;
	for (; end < set->count && path_is_within(git, set->items[end].path); end++)
		is_whole &= !set->items[end].held ||
		            gitdir_classify(rules->target, set->items[end].path).role == GITDIR_SETTING;
	for (struct change *change = &set->items[first]; !is_whole && change < set->items + end;
	     change++) {
		if (!change->held) {
			change->held = HOLD_GIT;
			change->held_length = length;
		}
	}
	return end;
}

void repository_hold_together(const struct rules *rules) {
	for (size_t i = 0; i < rules->set->count;) {
		const size_t length = gitdir_length(rules->set->items[i].path);
		i = length > 0 ? hold_one_together(rules, i, length) : i + 1;
	}
}
