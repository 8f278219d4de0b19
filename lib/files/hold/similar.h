/* similar.h: compares files by their lines. Runs in: the supervisor. It reads only the start of
 * each file, and takes a NUL for a line end. */
#pragma once

#include "files/changes.h"

/* A fixed-size bitmap of line hashes. As it fills, collisions make files look more similar. */
struct similar {
	uint8_t *bits;
	size_t bit_count;
	bool has_lines;
};

void similar_learn_held(struct similar *lines, const struct change_set *set);
/* Whether at least half of the host's file consists of lines in the set. An unreadable file counts
 * as similar. */
bool similar_knows_file(const struct similar *lines, const struct worktree *host, const char *path);
/* Whether a change keeps most of the lines of the file that it replaces. */
bool similar_is_edit(const struct change_set *set, const struct worktree *host,
                     const struct change *change);
void similar_free(struct similar *lines);

#define auto_similar __attribute__((cleanup(similar_free)))
