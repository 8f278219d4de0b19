/* preview.h: formats a change set for a person. Names and contents are hostile, so each line is
 * escaped. */
#pragma once

#include "base/buffer.h"
#include "files/changes.h"

/* One line: what happens to the path, and why it is held if it is. */
void preview_line(const struct change *change, struct buffer *out);
/* A unified diff against the folder `target`, if the change is to a text file. */
void preview_diff(const struct change_set *set, const struct change *change,
                  const struct worktree *target, struct buffer *out);
/* Appends what diff -u prints for two open files. Fails past 8M of it. */
int preview_run_diff(int old, int new, struct buffer *text);
