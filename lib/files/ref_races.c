#include "files/ref_races.h"

#include <string.h>

#include "base/clock.h"
#include "base/text/text.h"
#include "files/git/gitdir.h"
#include "files/walk.h"

struct search {
	const struct change_set *set;
	const char *git;
	size_t skipped; /* length of the prefix of `git` that the walk's paths lack */
	int64_t since;
	bool counts_indexes;
};

static int64_t nanoseconds(struct timespec at) {
	return at.tv_sec * SECOND + at.tv_nsec;
}

static enum walk_step stop_at_newer(void *context, const struct walk_entry *entry,
                                    struct error *err) {
	const struct search *search = context;
	auto_free char *path = xasprintf("%.*s%s", (int)search->skipped, search->git, entry->path);
	const bool is_in_refs = strstr(path + strlen(search->git) - 1, "/refs/") != NULL;
	(void)err;
	if (S_ISDIR(entry->info.st_mode))
		return !is_in_refs && text_has_word("objects lfs logs", " ", entry->name) ? WALK_SKIP
		                                                                          : WALK_ON;
	const bool is_ref = is_in_refs || text_has_word("packed-refs HEAD", " ", entry->name) ||
	                    (search->counts_indexes && gitdir_is_index(path));
	const bool is_newer = nanoseconds(entry->info.st_mtim) > search->since;
	return is_ref && is_newer && !changes_find(search->set, path) ? WALK_STOP : WALK_ON;
}

bool ref_races_find(const struct worktree *host, const struct change_set *set, const char *git,
                    int64_t since, bool counts_indexes) {
	const char *start = git;
	const int root = worktree_locate(host, &start);
	struct search search = { set, git, (size_t)(start - git), since, counts_indexes };
	struct walk walk = { .top = root, .visit = stop_at_newer, .context = &search };
	auto_free char *folder = xcheck(strndup(start, *start != '\0' ? strlen(start) - 1 : 0));
	return walk_tree(&walk, folder, &(struct error){ 0 }) != 0;
}

static bool has_packed_refs(const struct worktree *host, const char *git, int64_t since) {
	auto_free char *path = xasprintf("%spacked-refs", git);
	struct stat info;
	return worktree_stat(host, path, &info) < 0 || nanoseconds(info.st_ctim) > since;
}

void ref_races_mark(const struct worktree *host, struct change_set *set, struct timespec began) {
	enum answer { UNKNOWN, NO, YES } has_newer = UNKNOWN, has_packed = UNKNOWN;
	auto_free char *git = NULL;
	for (struct change *change = set->items; change < set->items + set->count; change++) {
		const size_t length = gitdir_length(change->path);
		if (length == 0 || change->path[length] == '\0' ||
		    S_ISDIR(change->after.mode ?: change->old_mode))
			continue;
		if (!git || !text_starts_with(change->path, git)) {
			free(git);
			git = xcheck(strndup(change->path, length + 1));
			has_newer = has_packed = UNKNOWN;
		}
		if (change->after.mode == 0 && gitdir_is_object(change->path)) {
			if (has_newer == UNKNOWN)
				has_newer = ref_races_find(host, set, git, nanoseconds(began), false) ? YES : NO;
			change->raced |= has_newer == YES;
		} else if (text_starts_with(change->path + length, "/refs/")) {
			if (has_packed == UNKNOWN)
				has_packed = has_packed_refs(host, git, nanoseconds(began)) ? YES : NO;
			change->raced |= has_packed == YES;
		}
	}
}
