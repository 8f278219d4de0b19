/* similar.h: compares files by their lines. Runs in: the supervisor. It reads only the start of
 * each file, and takes a NUL for a line end. */
#pragma once

#include "files/changes.h"

/* A set of hashed lines, of a fixed size. A crowded one errs toward "similar". */
struct similar {
	uint8_t *bits;
	size_t bit_count;
	bool has_lines;
};

void similar_learn_held(struct similar *lines, const struct change_set *set);
/* Whether most of the host's file is made of those lines. If it cannot be read, it may be. */
bool similar_knows_file(const struct similar *lines, const struct worktree *host, const char *path);
/* Whether a change keeps most of the lines of the file that it replaces. */
bool similar_is_edit(const struct change_set *set, const struct worktree *host,
                     const struct change *change);
void similar_free(struct similar *lines);

#define auto_similar __attribute__((cleanup(similar_free)))
