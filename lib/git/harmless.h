/* harmless.h: tells by their contents whether certain files of a `.git` folder can make git run
 * anything. Runs in: the supervisor, on hostile text. What is not understood is not harmless. */
#pragma once

#include "base/buffer.h"

/* Whether the data file at `rest`, as in struct gitdir_path, needs harmless_data. */
bool harmless_needs_reading(const char *rest);
bool harmless_data(const char *rest, const struct buffer *text);
/* Whether `after` differs from `before` only in what `git init` and a branch's upstream write. */
bool harmless_config(const struct buffer *before, const struct buffer *after);
