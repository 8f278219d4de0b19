/* harmless.h: tells by their contents whether certain files of a `.git` folder can make git run
 * anything. Runs in: the supervisor, on hostile text. What is not understood is not harmless. */
#pragma once

#include "base/buffer.h"

/* Whether the data file at `rest`, as in struct gitdir_path, needs harmless_data. */
bool harmless_needs_reading(const char *rest);
bool harmless_data(const char *rest, const struct buffer *text);

enum config_change {
	CONFIG_HARMLESS,  /* only in a branch's upstream, or in what a new repository starts with */
	CONFIG_STRUCTURE, /* in where the files are or how they are stored, which its data depends on */
	CONFIG_OTHER,
};

/* How a repository's config changes. `before` is NULL if it had none. */
enum config_change harmless_config(const struct buffer *before, const struct buffer *after);
