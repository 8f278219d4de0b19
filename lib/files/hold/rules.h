/* rules.h: what the steps of hold_judge share. Only lib/hold includes it. */
#pragma once

#include "files/git/harmless.h"
#include "files/hold/hold.h"

struct rules {
	struct strlist harmless, names, whole; /* the policy's lists */
	const struct strlist *trusted;
	struct change_set *set;
	const struct worktree *target;
	struct buffer cleared; /* the last folder, with its slash, whose own path earned no hold */
};

/* names.c. A name as a file system that ignores case would see it. The caller frees it. */
char *names_fold(const char *piece, size_t length);
/* Stops at a .git piece, which has rules of its own. *length ends after the piece that is held. */
enum hold names_judge(const struct rules *rules, const char *path, bool is_file, size_t *length);
/* Whether --trust covers `path`. A glob that matches its first `outer` bytes does not count: a
 * repository begins after them, and trusting a folder does not trust the repositories in it. */
bool names_are_trusted(const struct rules *rules, const char *path, size_t outer);

/* links.c: whether a new symlink stays in the tree and away from held paths. */
bool links_is_safe(const struct rules *rules, const struct change *change);

/* repository.c. Whether a change inside a .git folder can make git run nothing. */
bool repository_is_safe(const struct rules *rules, const struct change *change);
enum config_change repository_judge_config(const struct change_set *set,
                                           const struct worktree *host,
                                           const struct change *change);
/* Whether `path` is in a bare repository; if so, *length ends after that folder's name. The folders
 * in the first `cleared` bytes are known not to be one. */
bool repository_is_bare(const struct rules *rules, const char *path, size_t cleared,
                        size_t *length);
/* Holds all the data of each repository of which some is held. */
void repository_hold_together(const struct rules *rules);

/* moves.c. Holds the old place of each file whose new place is held. */
void moves_hold(const struct rules *rules);
/* A held file that came from the host, from a place that cannot be told and may be lost; or NULL.
 */
const struct change *moves_find_unknown(const struct change_set *set);
