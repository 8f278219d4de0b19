/* gitdir.h: says what a path inside a `.git` folder is for. Runs in: the supervisor, on hostile
 * paths and contents. Whatever is not known to be data counts as a setting. */
#pragma once

#include "base/buffer.h"
#include "files/git/worktree.h"

enum gitdir_role {
	GITDIR_OUTSIDE, /* the path has no .git component */
	GITDIR_DATA,    /* history, the index, or the state of a merge or rebase; git only reads it */
	GITDIR_SETTING, /* git may run or obey it; the data is consistent without it */
	GITDIR_UNSAFE,  /* git may run or obey it, and the data is incomplete without it */
};

struct gitdir_path {
	enum gitdir_role role;
	size_t git_length; /* length of the path up to the end of its .git component */
	/* the path relative to that .git, or to a submodule's or worktree's folder in it */
	const char *rest;
};

/* The length of `path` up to the end of its first component named .git; 0 if it has none. */
size_t gitdir_length(const char *path);
/* `host` tells which submodules and worktree exist; its descriptors may be -1. */
struct gitdir_path gitdir_classify(const struct worktree *host, const char *path);
bool gitdir_is_index(const char *path);
/* Whether it is a loose object or a pack, which must be in place before anything refers to it. */
bool gitdir_is_object(const char *path);
