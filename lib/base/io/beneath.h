/* beneath.h: reaches a path below a folder without following any link on the way.
 * Runs in: any process, on the sandbox's trees and on the host's alike. These return -1 with
 * errno set. Paths are relative, and the empty one is the top itself. */
#pragma once

#include <sys/stat.h>

int beneath_open(int top, const char *path, int flags);
/* The one exception: follows links, as if `top` were the root. The path may be absolute. */
int beneath_open_as_root(int top, const char *path, int flags);
/* Opens the parent folder of `path` with O_PATH, and points *name at the last component. */
int beneath_open_parent(int top, const char *path, const char **name);
/* As lstat. A path that is missing, or that passes through a symlink or a file, is not an error:
 * *info is zeroed. */
int beneath_stat(int top, const char *path, struct stat *info);
/* A link's target, which the caller frees; or NULL. */
char *beneath_read_link(int top, const char *path);
