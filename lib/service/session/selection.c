#include "service/session/selection.h"

#include <string.h>

#include "base/text/text.h"
#include "files/git/gitdir.h"

/* A repository's data is applied whole, so naming any of it names all of it. */
static bool is_named(const struct order *order, const struct change *change, const char *path) {
	const size_t git = order->kind == ORDER_APPLY ? gitdir_length(path) : 0;
	const bool is_in_same_git =
		git > 0 && git == gitdir_length(change->path) && strncmp(path, change->path, git) == 0;
	return *path == '\0' || path_is_within(path, change->path) || is_in_same_git;
}

/* Reverting part of git's data would break the repository, and reverting all of it would drop
 * commits that the user did not name. */
static int check_revertible(const struct worktree *host, const struct change *change,
                            const char *path, struct error *err) {
	const size_t git = gitdir_length(path);
	if (git == 0 || path[git] == '\0' || gitdir_classify(host, change->path).role == GITDIR_SETTING)
		return 0;
	error_set(err, ERROR_USAGE, "%.300s cannot be reverted apart from git's other data", path);
	return error_hint(err, "name %.*s, which drops the session's commits and staged changes",
	                  (int)git, path);
}

static int report_no_match(const struct order *order, const char *path, struct answer *answer) {
	if (order->kind == ORDER_DIFF) {
		strlist_adopt(&answer->hints, xasprintf("The session has no change to %.300s.", path));
		return 0;
	}
	error_set(&answer->error, ERROR_USAGE, "the session has no change to %.300s", path);
	return error_hint(&answer->error, "agentrun session diff lists its changes");
}

/* A new folder that leads to a named path is kept too, but does not count as a match. */
int selection_keep(const struct order *order, const struct worktree *host, struct change_set *set,
                   struct answer *answer) {
	auto_free bool *keep = xcheck(calloc(set->count + 1, sizeof *keep));
	for (size_t named = 0; named < order->paths.count; named++) {
		const char *path = order->paths.items[named];
		bool has_match = false;
		for (size_t i = 0; i < set->count; i++) {
			const struct change *change = &set->items[i];
			const bool matches = is_named(order, change, path);
			if (matches && order->kind == ORDER_REVERT &&
			    check_revertible(host, change, path, &answer->error) < 0)
				return -1;
			has_match |= matches;
			keep[i] |= matches || (order->kind == ORDER_APPLY && S_ISDIR(change->after.mode) &&
			                       path_is_within(change->path, path));
		}
		if (!has_match && *path != '\0' && report_no_match(order, path, answer) < 0)
			return -1;
	}
	if (order->paths.count > 0)
		changes_filter(set, keep);
	return 0;
}

bool selection_names_git(const struct order *order) {
	for (size_t i = 0; i < order->paths.count; i++)
		if (gitdir_length(order->paths.items[i]) > 0)
			return true;
	return false;
}
