/* similar.h: tells whether most lines of a host's file are in a set's new held files.
 * Runs in: the supervisor. It reads only the start of each file, up to the first NUL. */
#pragma once

#include "files/changes.h"

/* A set of hashed lines, of a fixed size. A crowded one errs toward "similar". */
struct similar {
	uint8_t *bits;
	bool has_lines;
};

void similar_learn_held(struct similar *lines, const struct change_set *set);
bool similar_knows_file(const struct similar *lines, const struct worktree *host, const char *path);
void similar_free(struct similar *lines);

#define auto_similar __attribute__((cleanup(similar_free)))
