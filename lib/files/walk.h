/* walk.h: visits a tree that a program built. Runs in: the supervisor, once every process of the
 * run is dead, so the tree holds still. It follows no link and takes two descriptors at any depth.
 * A folder that its owner locked is unlocked. */
#pragma once

#include <sys/stat.h>

#include "base/error.h"

/* Called for whatever is no folder, and for empty folders. `path` is relative to the top. */
typedef void walk_visitor(void *context, const char *path, size_t length, const struct stat *info);

int walk_tree(int top, walk_visitor *visit, void *context, struct error *err);
