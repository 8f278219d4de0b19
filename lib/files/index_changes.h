/* index_changes.h: keeps git's indexes true across a sandbox. Runs in: the supervisor.
 *
 * A masked file is absent inside, so git would commit its deletion. The sandbox's copy of its index
 * therefore marks the entry "assume unchanged", and the mark comes off before anything is compared.
 * `git status` rewrites only cached times, and that counts as no change on either side. */
#pragma once

#include "files/changes.h"
#include "files/compare.h"

/* The index of the top repository, or of a nested one that has masked files. */
struct watched_index {
	char *folder, *path;   /* of the repository's top, and of its index */
	int original;          /* git replaces an index and never edits it, so this stays as it was */
	bool is_unmarked;      /* it was in no form to be marked */
	struct strlist marked; /* the masked paths that it tracks, in the order of strcmp */
};

/* A zeroed one watches nothing. */
struct index_watch {
	const struct strlist *masks;
	struct watched_index *items; /* the top one is first */
	size_t count;
	struct strlist gone; /* the masked paths that the program took out of an index */
	bool saw_refresh;    /* so git has run, although it may have changed none of its data */
};

struct index_copy {
	const struct worktree *host, *inside;
	struct baseline *workdir, *repository; /* of those two trees of `inside` */
	int view;    /* has the files' inodes as the program will see them; -1 to skip git/restat.h */
	unsigned id; /* the program's user and group */
};

/* Before the workspace is copied. */
void index_watch_start(struct index_watch *watch, const struct worktree *host,
                       const struct strlist *masks);
/* After that: puts the marked indexes into the sandbox. */
int index_copy_in(struct index_watch *watch, const struct index_copy *copy, struct error *err);
/* Before compare_trees. `view` is the workspace as the program saw it; -1 to skip git/restat.h. */
int index_copy_out(struct index_watch *watch, const struct worktree *inside, int view,
                   struct error *err);
/* After it: takes out what only looks like a change, and adds the masked files that git removed. */
void index_settle_changes(struct index_watch *watch, const struct worktree *host,
                          struct change_set *set);
void index_watch_free(struct index_watch *watch);
