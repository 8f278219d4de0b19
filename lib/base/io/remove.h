/* remove.h: removes a tree of the caller's own, without following a link. */
#pragma once

/* A missing `name` is not an error. Returns -1 with errno set. */
int remove_tree(int folder, const char *name);
