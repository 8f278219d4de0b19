/* remove.h: removes a tree of the caller's own, without following a link. */
#pragma once

/* What is already missing is no failure. Returns -1 with errno set. */
int remove_tree(int folder, const char *name);
