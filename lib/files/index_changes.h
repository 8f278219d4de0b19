/* index_changes.h: keeps git's index true across a sandbox. Runs in: the supervisor.
 *
 * A masked file is absent inside, so git would commit its deletion. The sandbox's copy of the index
 * therefore marks such entries "assume unchanged", and the marks come off before anything is
 * compared. `git status` rewrites only cached times, and that counts as no change on either side.
 */
#pragma once

#include "files/changes.h"
#include "files/compare.h"

struct index_watch {
	char *path;            /* of the top repository's index; NULL if the workspace has none */
	int original;          /* git replaces an index and never edits it, so this stays as it was */
	struct strlist marked; /* the masked paths that it tracks, in the order of strcmp */
	const struct strlist *unmarked; /* the masks, if the index was in no form to be marked */
	struct strlist gone;            /* those of them that the program took out of the index */
};

#define INDEX_WATCH_INIT ((struct index_watch){ .original = -1 })

struct index_copy {
	const struct strlist *masks;
	const struct worktree *host, *inside;
	struct baseline *baseline; /* of the tree that the index goes to */
	int view;    /* has the files' inodes as the program will see them; -1 to skip git/restat.h */
	unsigned id; /* the program's user and group */
};

/* Before the workspace is copied. */
void index_watch_start(struct index_watch *watch, const struct worktree *host);
/* After that: puts the marked index into the sandbox. */
int index_copy_in(struct index_watch *watch, const struct index_copy *copy, struct error *err);
/* Before compare_trees. `view` is the workspace as the program saw it. */
int index_copy_out(struct index_watch *watch, const struct worktree *inside, int view,
                   struct error *err);
/* After it: takes out what only looks like a change, and adds the masked files that git removed. */
void index_settle_changes(const struct index_watch *watch, const struct worktree *host,
                          struct change_set *set);
void index_watch_free(struct index_watch *watch);
