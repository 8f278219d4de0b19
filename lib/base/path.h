/* path.h: works on the paths of files as text. */
#pragma once

#include <stdbool.h>

#include "base/strlist.h"

size_t path_count_slashes(const char *path);
/* Whether `path` is `folder` or lies in it. Both are absolute, or both relative. */
bool path_is_within(const char *folder, const char *path);
/* Whether `path` is relative, is shorter than PATH_MAX, and has no empty, "." or ".." component. */
bool path_is_plain(const char *path);
/* Orders paths so that a folder comes just before all that is in it. */
int path_compare(const char *a, const char *b);
/* The same for qsort and bsearch, over paths or over structs that begin with one. */
int path_order(const void *a, const void *b);
/* Whether `path` is within any of `folders`. */
bool path_is_within_any(const struct strlist *folders, const char *path);
/* What follows `folder` in `path`, with no slash before it; NULL if the path lies elsewhere. */
const char *path_beneath(const char *folder, const char *path);
/* Whether mounting the real path `path` would show a whole home folder. */
bool path_is_too_wide(const char *path);
/* The caller frees the results. path_absolute resolves "." and ".." as text, without the file
 * system. path_from leaves them in, and expands "~/" to the caller's home. path_join joins two
 * paths, either of which may be empty. */
char *path_absolute(const char *base, const char *path);
char *path_from(const char *folder, const char *path);
char *path_join(const char *folder, const char *path);
