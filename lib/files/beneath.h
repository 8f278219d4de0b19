/* beneath.h: reaches a path below a folder without following any link on the way.
 * Runs in: the supervisor, on the sandbox's trees and on the host's alike. These return -1 with
 * errno set. Paths are relative, and the empty one is the top itself. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#include "base/strlist.h"

int beneath_open(int top, const char *path, int flags);
/* The one exception: follows links, as if `top` were the root. The path may be absolute. */
int beneath_open_as_root(int top, const char *path, int flags);
/* The folder that holds `path`, as O_PATH. *name points at the last piece. */
int beneath_open_parent(int top, const char *path, const char **name);
/* As lstat. What is missing, or lies behind a link or a file, gives a zeroed *info and no error. */
int beneath_stat(int top, const char *path, struct stat *info);
/* A link's target, which the caller frees; or NULL. */
char *beneath_read_link(int top, const char *path);

/* Whether `path` is `folder` or lies in it. Both are absolute, or both relative. */
bool path_is_within(const char *folder, const char *path);
/* Whether it is relative, short enough to name, and has no empty piece, "." or "..". */
bool path_is_plain(const char *path);
/* Orders paths so that a folder comes just before all that is in it. */
int path_compare(const char *a, const char *b);
/* The same for qsort and bsearch, over paths or over structs that begin with one. */
int path_order(const void *a, const void *b);
/* Whether `path` is within any of `folders`. */
bool path_is_within_any(const struct strlist *folders, const char *path);
/* What follows `folder` in `path`, with no slash before it; NULL if the path lies elsewhere. */
const char *path_beneath(const char *folder, const char *path);
/* The caller frees these two. The first works "." and ".." out by name alone; the second leaves
 * them, and takes "~/" for the caller's home. */
char *path_absolute(const char *base, const char *path);
char *path_from(const char *folder, const char *path);
