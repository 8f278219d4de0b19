#include "files/hold.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/buffer.h"
#include "base/escape.h"
#include "base/path.h"
#include "base/text.h"
#include "base/utf8.h"
#include "files/apply.h"
#include "files/beneath.h"

enum { HINTS_MAX = 20, NAME_SHOWN = 120 };

static const struct {
	const char *name, *reason;
} holds[HOLD_COUNT] = {
	[HOLD_DOT_PATH] = { "dot_path", "editors, shells and git act on dot paths unasked" },
	[HOLD_NAME] = { "auto_run", "the host's tools run or obey files of that name unasked" },
	[HOLD_REPOSITORY] = { "bare_repository", "git would take it for a repository and obey it" },
	[HOLD_LINK] = { "link", "it links out of the tree or to a held path" },
	[HOLD_GIT] = { "git_incomplete", "git's data goes over whole, and part of it is held" },
	[HOLD_MOVED] = { "moved_to_held", "deleting it would lose what was moved to a held path" },
	[HOLD_SPECIAL] = { "special_file", "only files, folders and links are written" },
	[HOLD_MASKED] = { "masked", "it would replace something that the program never saw" },
	[HOLD_SIZE] = { "too_large", "with its holes it is beyond --disk, or the run was cancelled" },
	[HOLD_GUARDED] = { "protected", "it would replace the run's own policy, log, key or result, or "
	                                "redirect a path that it was given" },
};

struct rules {
	struct strlist harmless, names;
	const struct strlist *trusted;
	const struct change_set *set;
	int target;
	struct buffer cleared; /* the last folder, with its slash, whose own path earned no hold */
};

const char *hold_name(enum hold hold) {
	return holds[hold].name;
}

static bool matches(const struct strlist *patterns, const char *name) {
	for (size_t i = 0; i < patterns->count; i++)
		if (fnmatch(patterns->items[i], name, FNM_CASEFOLD) == 0)
			return true;
	return false;
}

/* What follows the first piece named .git, or NULL. */
static const char *inside_git(const char *path) {
	for (const char *piece = path;; piece++) {
		if (path_is_within(".git", piece))
			return piece[strlen(".git")] == '/' ? piece + strlen(".git/") : "";
		if (!(piece = strchr(piece, '/')))
			return NULL;
	}
}

static bool starts_with_any(const char *rest, const char *names) {
	auto_free char *first = xcheck(strndup(rest, strcspn(rest, "/")));
	return text_has_word(names, " ", first);
}

/* What the rest of the data depends on, but which cannot be told from settings, or can run code:
 * a submodule's repository, a merge or a rebase that is under way, and the alternates and
 * replacements that make git read other objects than the ones that were reviewed. */
static bool is_unsafe_git_data(const char *rest) {
	return starts_with_any(rest, "reftable MERGE_HEAD CHERRY_PICK_HEAD REVERT_HEAD rebase-merge "
	                             "rebase-apply sequencer") ||
	       fnmatch("modules/*/objects/*", rest, 0) == 0 ||
	       fnmatch("objects/info/*alternates*", rest, FNM_CASEFOLD) == 0 ||
	       fnmatch("refs/replace/*", rest, FNM_CASEFOLD) == 0;
}

const char *hold_git_data(const char *path) {
	const char *rest = inside_git(path);
	const bool is_data =
		rest && (starts_with_any(rest, "objects refs logs index HEAD packed-refs shallow") ||
	             text_starts_with(rest, "sharedindex.") || is_unsafe_git_data(rest));
	return is_data ? rest : NULL;
}

static bool is_safe_git_data(const struct change *change) {
	const char *rest = hold_git_data(change->path);
	if (!rest) /* The folder itself is harmless; a .git file points git elsewhere. */
		return *inside_git(change->path) == '\0' && S_ISDIR(change->after.mode ?: change->old_mode);
	const bool ends_repository =
		change->after.mode == 0 && text_has_word("HEAD objects", " ", rest);
	return !change->link && !strstr(rest, "/.") && !is_unsafe_git_data(rest) && !ends_repository;
}

/* File systems that ignore case also fold the Kelvin sign and the long s into ASCII, and some skip
 * invisible characters. The caller frees the result. */
static char *fold(const char *piece, size_t length) {
	struct buffer name = { 0 };
	buffer_add_text(&name, "");
	for (size_t at = 0; at < length;) {
		const struct utf8_char next = utf8_next(piece + at, length - at);
		if (next.point == 0x212a || next.point == 0x17f)
			buffer_add_text(&name, next.point == 0x17f ? "s" : "k");
		else if (next.point < 0x80 || !utf8_is_hidden(next.point))
			buffer_add(&name, piece + at, next.size);
		at += next.size;
	}
	return name.data;
}

/* Stops at a .git piece, which has rules of its own. *length ends after the piece that is held. */
static enum hold judge_names(const struct rules *rules, const char *path, bool is_file,
                             size_t *length) {
	for (const char *piece = path;; piece = path + *length + 1) {
		*length = (size_t)(piece - path) + strcspn(piece, "/");
		const bool is_last = path[*length] == '\0';
		auto_free char *name = fold(piece, strcspn(piece, "/"));
		if (path_is_within(".git", piece))
			return HOLD_NONE;
		if (name[0] == '.' && !(is_last && is_file && matches(&rules->harmless, name)))
			return HOLD_DOT_PATH;
		if (matches(&rules->names, name))
			return HOLD_NAME;
		if (is_last)
			return HOLD_NONE;
	}
}

static bool will_exist(const struct rules *rules, const char *folder, const char *name) {
	auto_free char *path = xasprintf("%s%s", folder, name);
	const struct change *change = changes_find(rules->set, path);
	struct stat info;
	if (change && change->after.mode != 0)
		return true;
	return rules->target >= 0 && beneath_stat(rules->target, path, &info) == 0 && info.st_mode != 0;
}

/* The folders in the first `cleared` bytes of the path have been looked at. */
static enum hold judge_repository(const struct rules *rules, const char *path, size_t cleared,
                                  size_t *length) {
	const char *git = inside_git(path);
	const size_t end = (size_t)(basename(path) - path);
	const size_t first = cleared > 0 ? cleared + strcspn(path + cleared, "/") + 1 : 0;
	for (size_t at = first; at <= end && (!git || path + at < git);
	     at += strcspn(path + at, "/") + 1) {
		auto_free char *folder = xcheck(strndup(path, at));
		*length = at > 0 ? at - 1 : strlen(path);
		if (will_exist(rules, folder, "HEAD") &&
		    (will_exist(rules, folder, "objects") || will_exist(rules, folder, "commondir")))
			return HOLD_REPOSITORY;
	}
	/* Where case is ignored, this spelling would complete one. */
	*length = strlen(path);
	const bool is_head = strcasecmp(basename(path), "HEAD") == 0 && !git;
	auto_free char *folder = xcheck(strndup(path, end));
	return is_head && will_exist(rules, folder, "refs") ? HOLD_REPOSITORY : HOLD_NONE;
}

static bool host_leads_out(int target, const char *path) {
	const struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_BENEATH };
	auto_close int fd = target < 0 ? -1 : (int)syscall(SYS_openat2, target, path, &how, sizeof how);
	return target >= 0 && fd < 0 && errno == EXDEV;
}

/* A ".." after a name is refused: were that name a link, it could climb any distance. */
static bool link_is_safe(const struct rules *rules, const struct change *change) {
	auto_strlist struct strlist pieces = { 0 };
	auto_buffer struct buffer path = { 0 };
	buffer_add(&path, change->path, (size_t)(basename(change->path) - change->path));
	strlist_split(&pieces, change->link, "/");
	bool has_descended = false;
	for (size_t i = 0; i < pieces.count; i++) {
		if (text_equal(pieces.items[i], "..")) {
			if (has_descended || path.size == 0)
				return false;
			const char *slash = memrchr(path.data, '/', path.size - 1);
			buffer_cut(&path, slash ? (size_t)(slash - path.data) + 1 : 0);
		} else if (!text_equal(pieces.items[i], ".")) {
			has_descended = true;
			buffer_printf(&path, "%s/", pieces.items[i]);
		}
	}
	size_t length;
	buffer_cut(&path, path.size > 0 ? path.size - 1 : 0);
	return change->link[0] != '/' && !inside_git(path.data) &&
	       judge_names(rules, path.data, true, &length) == HOLD_NONE &&
	       !host_leads_out(rules->target, path.data);
}

/* A glob with no slash matches a name at any depth, and one that matches a folder all within. */
static bool is_trusted(const struct rules *rules, const char *path) {
	for (size_t i = 0; i < rules->trusted->count; i++) {
		const char *glob = rules->trusted->items[i];
		for (const char *from = path; from; from = strchr(glob, '/') ? NULL : strchr(from, '/'))
			if (fnmatch(glob, from += *from == '/', FNM_LEADING_DIR) == 0)
				return true;
	}
	return false;
}

/* How much of the path is folders that the last change cleared, so that depth is paid for once. */
static size_t cleared_part(const struct rules *rules, const char *path) {
	size_t part = 0;
	for (size_t i = 0; i < rules->cleared.size && path[i] == rules->cleared.data[i]; i++)
		part = path[i] == '/' ? i + 1 : part;
	return part;
}

static enum hold judge(struct rules *rules, struct change *change) {
	const mode_t mode = change->after.mode;
	size_t *length = &change->held_length;
	*length = strlen(change->path);
	if (change->held >= HOLD_FINAL)
		return change->held;
	if ((mode != 0 && !S_ISREG(mode) && !S_ISDIR(mode) && !S_ISLNK(mode)) ||
	    text_has_word(change->path, "/", APPLY_STAGING))
		return HOLD_SPECIAL;
	if (is_trusted(rules, change->path))
		return HOLD_NONE;
	const size_t cleared = cleared_part(rules, change->path);
	enum hold hold = judge_names(rules, change->path + cleared, !S_ISDIR(mode), length);
	*length += cleared;
	if (hold == HOLD_NONE && inside_git(change->path) && !is_safe_git_data(change))
		hold = HOLD_DOT_PATH;
	if (hold == HOLD_NONE)
		hold = judge_repository(rules, change->path, cleared, length);
	if (hold == HOLD_NONE && !inside_git(change->path)) {
		buffer_cut(&rules->cleared, 0);
		buffer_add(&rules->cleared, change->path, (size_t)(basename(change->path) - change->path));
	}
	if (hold == HOLD_NONE && change->link && !link_is_safe(rules, change))
		hold = HOLD_LINK;
	return hold;
}

/* packed-refs can carry a replacement too. */
static bool smuggles_replacement(const struct change_set *set, const struct change *change) {
	static const char needle[] = " refs/replace/";
	enum { KEPT = sizeof needle - 2 };
	char window[65536];
	struct span span;
	struct error err;
	if (changes_open(set, change, &span, &err) < 0)
		return true;
	auto_close int fd = span.fd;
	for (int64_t at = 0; at < span.size; at += (int64_t)sizeof window - KEPT) {
		const size_t left = (size_t)(span.size - at);
		const ssize_t size =
			pread(fd, window, left < sizeof window ? left : sizeof window, span.offset + at);
		if (size < 0 || memmem(window, (size_t)size, needle, sizeof needle - 1))
			return true;
	}
	return false;
}

/* The changes of one .git folder stand together. Returns the index after the last. */
static size_t hold_git_together(const struct rules *rules, struct change_set *set, size_t first) {
	const char *path = set->items[first].path;
	const size_t length = (size_t)(hold_git_data(path) - path) - 1;
	auto_free char *git = xcheck(strndup(path, length));
	bool is_whole = true;
	size_t end = first;
	for (; end < set->count && path_is_within(git, set->items[end].path); end++) {
		struct change *change = &set->items[end];
		const char *rest = hold_git_data(change->path);
		if (rest && !change->held && text_equal(rest, "packed-refs") &&
		    S_ISREG(change->after.mode) && !is_trusted(rules, change->path) &&
		    smuggles_replacement(set, change))
			change->held = HOLD_DOT_PATH;
		is_whole &= !rest || change->held == HOLD_NONE;
	}
	for (struct change *change = &set->items[first]; change < set->items + end; change++) {
		if (!is_whole && change->held == HOLD_NONE && hold_git_data(change->path))
			change->held = HOLD_GIT;
		if (change->held != HOLD_NONE && change->held < HOLD_FINAL)
			change->held_length = length;
	}
	return end;
}

static int by_text(const void *a, const void *b) {
	return strcmp(*(char *const *)a, *(char *const *)b);
}

/* A rename is a deletion and an addition. If the addition stays behind, so must the deletion. */
static void hold_moved(const struct rules *rules, struct change_set *set) {
	auto_free const char **hashes = xrealloc(NULL, set->count, sizeof *hashes);
	struct change *const end = set->items + set->count;
	size_t count = 0;
	for (const struct change *change = set->items; change < end; change++)
		if (change->held && change->after.size > 0 && change->after.sha256.hex[0] != '\0')
			hashes[count++] = change->after.sha256.hex;
	qsort(hashes, count, sizeof *hashes, by_text);
	for (struct change *change = set->items; change < end; change++) {
		const char *hash = change->before.sha256.hex;
		if (!change->held && change->after.mode == 0 && !inside_git(change->path) &&
		    bsearch(&hash, hashes, count, sizeof *hashes, by_text) &&
		    !is_trusted(rules, change->path))
			change->held = HOLD_MOVED;
	}
}

void hold_judge(struct change_set *set, int target, const struct policy *policy,
                const struct strlist *trusted) {
	struct rules rules = { .trusted = trusted, .set = set, .target = target };
	if (set->count == 0)
		return;
	policy_collect(policy, "hold", "harmless", &rules.harmless);
	policy_collect(policy, "hold", "names", &rules.names);
	for (size_t i = 0; i < set->count; i++)
		set->items[i].held = judge(&rules, &set->items[i]);
	for (size_t i = 0; i < set->count;)
		i = hold_git_data(set->items[i].path) ? hold_git_together(&rules, set, i) : i + 1;
	hold_moved(&rules, set);
	strlist_free(&rules.harmless);
	strlist_free(&rules.names);
	buffer_free(&rules.cleared);
}

static void guard_path(struct change_set *set, const char *path, bool only_links) {
	auto_free char *own = path ? fold(path, strlen(path)) : NULL;
	for (struct change *change = set->items; own && change < set->items + set->count; change++) {
		if (only_links && !change->link)
			continue;
		auto_free char *changed = fold(change->path, strlen(change->path));
		const size_t length = strlen(changed);
		if (strncasecmp(own, changed, length) == 0 &&
		    (own[length] == '\0' || (own[length] == '/' && !S_ISDIR(change->after.mode))))
			change->held = HOLD_GUARDED;
	}
}

/* A shell may have opened a guarded file through any link that leads to it. */
static void guard_aliases(struct change_set *set, const char *top, const struct strlist *guarded) {
	auto_close int folder = open(top, O_PATH | O_CLOEXEC);
	for (struct change *change = set->items; change < set->items + set->count; change++) {
		struct stat info;
		if ((change->after.mode == 0 && !S_ISLNK(change->old_mode)) ||
		    beneath_stat(folder, change->path, &info) < 0 || !S_ISLNK(info.st_mode))
			continue;
		auto_free char *link = path_absolute(top, change->path);
		auto_free char *real = realpath(link, NULL);
		for (size_t i = 0; real && i < guarded->count; i++)
			if (path_is_within(real, guarded->items[i]))
				change->held = HOLD_GUARDED;
	}
}

void hold_guard(struct change_set *set, const char *folder, const struct strlist *guarded,
                const struct strlist *named) {
	auto_free char *top = set->count > 0 ? realpath(folder, NULL) : NULL;
	for (size_t i = 0; top && i < guarded->count; i++)
		guard_path(set, path_beneath(top, guarded->items[i]), false);
	for (size_t i = 0; top && i < named->count; i++)
		guard_path(set, path_beneath(top, named->items[i]), true);
	if (top)
		guard_aliases(set, top, guarded);
}

/* The folder that is held as a whole, or else the one that holds the file. */
static char *folder_of(const struct change *change) {
	const bool is_whole = change->path[change->held_length] == '/' || S_ISDIR(change->after.mode);
	return xcheck(strndup(change->path, is_whole
	                                        ? change->held_length
	                                        : (size_t)(basename(change->path) - change->path)));
}

void hold_explain(const struct change_set *set, struct strlist *hints) {
	auto_strlist struct strlist told = { 0 };
	size_t count = 0;
	auto_free struct change **listed = changes_listed(set, &count);
	for (size_t i = 0; i < count && told.count <= HINTS_MAX; i++) {
		const struct change *change = listed[i];
		auto_free char *folder = change->held ? folder_of(change) : NULL;
		auto_free char *key = folder ? xasprintf("%d %s", change->held, folder) : NULL;
		if (!key || strlist_has(&told, key))
			continue;
		strlist_add(&told, key);
		size_t others = 0;
		for (size_t later = i + 1; later < count; later++) {
			auto_free char *its =
				listed[later]->held == change->held ? folder_of(listed[later]) : NULL;
			others += its && text_equal(its, folder);
		}
		auto_free char *more =
			others > 0 ? xasprintf(" and %zu more beside it", others) : xstrdup("");
		auto_buffer struct buffer name = { 0 }; /* No name may close its own quotes. */
		escape_json(&name, change->path, strnlen(change->path, NAME_SHOWN));
		strlist_adopt(
			hints,
			told.count > HINTS_MAX
				? xstrdup("More is held in other folders; see `held` in `files`.")
				: xasprintf("Held back \"%s\"%s: %s%s.", buffer_text(&name), more,
		                    holds[change->held].reason,
		                    change->held < HOLD_FINAL ? "; --trust GLOB lets it through" : ""));
	}
}
