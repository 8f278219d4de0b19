/* index_changes.h: keeps git indexes correct on their way into and out of a sandbox.
 * Runs in: the supervisor. A masked file is absent in the sandbox, so git would commit its
 * deletion. The sandbox's copy of the index therefore marks its entry "assume unchanged", and the
 * mark is removed before the trees are compared. `git status` rewrites only cached stat data, which
 * does not count as a change, on the host or in the sandbox. */
#pragma once

#include "files/changes.h"
#include "files/compare.h"

/* The index of the top repository, or of a nested one that has masked files. */
struct watched_index {
	char *folder, *path; /* of the repository's top, and of its index */
	/* the index at the start of the run; git replaces an index by rename, so this never changes */
	int original;
	bool is_unmarked;      /* it is split or unreadable, so it could not be marked */
	struct strlist marked; /* the masked paths that it tracks, in the order of strcmp */
};

/* A zeroed one watches nothing. */
struct index_watch {
	const struct strlist *masks;
	struct watched_index *items; /* the top one is first */
	size_t count;
	struct strlist gone; /* the masked paths that the program took out of an index */
	bool saw_refresh;    /* an index's stat data was refreshed, which shows that git ran */
};

struct index_copy {
	const struct worktree *host, *inside;
	/* the baselines of `inside`'s top and of its repository */
	struct baseline *workdir, *repository;
	int view;    /* the workspace as the program will see it; -1 leaves the stat data alone */
	unsigned id; /* the program's user and group */
};

/* Call before the workspace is copied. */
void index_watch_start(struct index_watch *watch, const struct worktree *host,
                       const struct strlist *masks);
/* Call after the workspace is copied. Writes the marked indexes into the sandbox. */
int index_copy_in(struct index_watch *watch, const struct index_copy *copy, struct error *err);
/* Call before compare_trees, to remove the marks. `view` is the workspace as the program saw it, or
 * -1 to leave the stat data alone. */
int index_copy_out(struct index_watch *watch, const struct worktree *inside, int view,
                   struct error *err);
/* Call after compare_trees. Drops changes that are only git's side effects, and adds a deletion for
 * each masked file that was removed from an index. */
void index_settle_changes(struct index_watch *watch, const struct worktree *host,
                          struct change_set *set);
void index_watch_free(struct index_watch *watch);
