/* worktree.h: a folder whose git repository may be somewhere else.
 * Runs in: the supervisor. In a linked worktree `.git` is a file, so no real path starts with
 * ".git/". This module maps such paths to the shared repository, so that one set of rules serves
 * every kind of checkout. As in beneath.h, no symlink is followed, and a failure returns -1 with
 * errno set. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

struct worktree {
	int top;
	int repository; /* -1 unless it is a linked worktree */
	char *path;     /* the real path of `top`; NULL for a sandbox's own files */
	char *own;      /* with a repository, this worktree's folder in it: "worktrees/NAME" */
};

/* Opens a folder of the host, and its repository if it is a linked worktree. */
int worktree_open(const char *folder, struct worktree *tree);
/* The real path of a linked worktree's repository, or NULL. The caller frees it, and *own. */
char *worktree_find_repository(const char *top, char **own);
/* The real path that the `.git` file in `folder` names, or NULL. The caller frees it. */
char *worktree_read_pointer(const char *folder);
/* The path of the top repository's index. The caller frees it. */
char *worktree_index_path(const struct worktree *tree);
/* The same for a repository or submodule whose top is `folder`; NULL if none is there. */
char *worktree_find_index(const struct worktree *tree, const char *folder);

/* Returns `top` or `repository`, and makes *path relative to that. */
int worktree_locate(const struct worktree *tree, const char **path);
int worktree_open_file(const struct worktree *tree, const char *path, int flags);
/* Opens with O_PATH. In a linked worktree, ".git" itself opens the repository. */
int worktree_open_folder(const struct worktree *tree, const char *path);
int worktree_open_parent(const struct worktree *tree, const char *path, const char **name);
/* A missing path is not an error: *info is zeroed. */
int worktree_stat(const struct worktree *tree, const char *path, struct stat *info);
void worktree_close(struct worktree *tree);

#define WORKTREE_INIT ((struct worktree){ .top = -1, .repository = -1 })
#define auto_worktree __attribute__((cleanup(worktree_close)))
