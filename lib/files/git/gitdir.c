#include "files/git/gitdir.h"

#include <fnmatch.h>
#include <string.h>

#include "base/path.h"
#include "base/text/text.h"

/* The first row with a matching pattern decides. A pattern also matches all within a folder. */
static const struct {
	enum gitdir_role role;
	const char *patterns;
} roles[] = {
	/* These make git read objects other than the ones that were reviewed. */
	{ GITDIR_UNSAFE, "objects/info/*alternates* refs/replace/* reftable" },
	/* These name a program, or options for one. */
	{ GITDIR_UNSAFE, "rebase-merge/strategy* rebase-merge/gpg* rebase-apply BISECT_*" },
	/* The next `git commit` would apply this stash to the worktree, and `git stash list` does not
	 * show it. */
	{ GITDIR_UNSAFE, "MERGE_AUTOSTASH" },
	/* A submodule or worktree that is new, removed or not this workspace's; and sparse checkout. */
	{ GITDIR_UNSAFE, "modules/* worktrees/* info/sparse-checkout config.worktree" },
	{ GITDIR_DATA, "objects refs logs packed-refs shallow index sharedindex.* lfs rr-cache" },
	{ GITDIR_DATA, "HEAD ORIG_HEAD FETCH_HEAD CHERRY_PICK_HEAD REVERT_HEAD REBASE_HEAD" },
	{ GITDIR_DATA, "MERGE_HEAD MERGE_MODE MERGE_MSG MERGE_RR AUTO_MERGE" },
	{ GITDIR_DATA, "COMMIT_EDITMSG TAG_EDITMSG SQUASH_MSG rebase-merge sequencer" },
	{ GITDIR_DATA, "description info/exclude info/refs" },
};

size_t gitdir_length(const char *path) {
	for (const char *piece = path;; piece++) {
		if (path_is_within(".git", piece))
			return (size_t)(piece - path) + strlen(".git");
		if (!(piece = strchr(piece, '/')))
			return 0;
	}
}

/* Only the unsafe patterns match without regard to case, because some file systems ignore case. */
static enum gitdir_role role_of(const char *rest) {
	for (size_t row = 0; row < COUNT_OF(roles); row++) {
		const int flags = FNM_LEADING_DIR | (roles[row].role == GITDIR_UNSAFE ? FNM_CASEFOLD : 0);
		for (const char *next = roles[row].patterns; *next != '\0'; next += *next == ' ') {
			char pattern[32] = "";
			const size_t length = strcspn(next, " ");
			memcpy(pattern, next, length);
			if (fnmatch(pattern, rest, flags) == 0)
				return roles[row].role;
			next += length;
		}
	}
	return GITDIR_SETTING;
}

static bool host_has(const struct worktree *host, const char *path, size_t length,
                     const char *name) {
	auto_free char *file = xasprintf("%.*s/%s", (int)length, path, name);
	struct stat info;
	return worktree_stat(host, file, &info) == 0 && S_ISREG(info.st_mode);
}

/* Skips the "modules/NAME/" prefixes of `rest`. NAME may contain slashes, so its end is found by
 * looking for a folder on the host that has both config and HEAD. */
static const char *skip_submodules(const struct worktree *host, const char *path,
                                   const char *rest) {
	enum { NAME_PIECES_MAX = 16 };
	const char *slash = text_starts_with(rest, "modules/") ? strchr(rest, '/') : NULL;
	for (int i = 0; slash && i < NAME_PIECES_MAX && (slash = strchr(slash + 1, '/')); i++)
		if (host_has(host, path, (size_t)(slash - path), "config") &&
		    host_has(host, path, (size_t)(slash - path), "HEAD"))
			return skip_submodules(host, path, slash + 1);
	return rest;
}

/* Whether this part of a .git folder is shared by all of the repository's worktrees. */
static bool is_shared(const char *rest) {
	auto_free char *first = xcheck(strndup(rest, strcspn(rest, "/")));
	return text_has_word("objects refs logs packed-refs shallow lfs rr-cache info", " ", first);
}

struct gitdir_path gitdir_classify(const struct worktree *host, const char *path) {
	const size_t length = gitdir_length(path);
	if (length == 0)
		return (struct gitdir_path){ GITDIR_OUTSIDE, 0, NULL };
	const char *rest = path + length + (path[length] == '/');
	const bool is_top = length == strlen(".git");
	const char *own = is_top && host->own ? path_beneath(host->own, rest) : NULL;
	/* `git gc` trims the reflogs of all worktrees. */
	if (!own && fnmatch("worktrees/*/logs", rest, FNM_PATHNAME | FNM_LEADING_DIR) == 0)
		own = strchr(rest + strlen("worktrees/"), '/') + 1;
	rest = skip_submodules(host, path, own ?: rest);
	const enum gitdir_role role = role_of(rest);
	const bool is_main_worktrees = is_top && host->own && !own && !is_shared(rest);
	return (struct gitdir_path){ role == GITDIR_DATA && is_main_worktrees ? GITDIR_UNSAFE : role,
		                         length, rest };
}

bool gitdir_is_index(const char *path) {
	const size_t length = gitdir_length(path);
	return length > 0 && (text_equal(path + length, "/index") ||
	                      fnmatch("/worktrees/*/index", path + length, FNM_PATHNAME) == 0 ||
	                      fnmatch("/modules/*/index", path + length, 0) == 0);
}

bool gitdir_is_object(const char *path) {
	const size_t length = gitdir_length(path);
	const char *objects = length > 0 ? strstr(path + length, "/objects/") : NULL;
	/* objects/info and multi-pack-index refer to objects, so they must be written after them. */
	return objects && !strstr(objects, "/info/") && !strstr(objects, "multi-pack-index");
}
