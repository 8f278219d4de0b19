/* harmless.h: decides from their contents whether certain files in a `.git` folder could make git
 * run a command.
 * Runs in: the supervisor, on hostile text. Anything that it cannot parse counts as harmful. */
#pragma once

#include "base/buffer.h"

/* Whether the data file at `rest`, as in struct gitdir_path, needs harmless_data. */
bool harmless_needs_reading(const char *rest);
bool harmless_data(const char *rest, const struct buffer *text);

enum config_change {
	/* sets only a branch's upstream, or a new repository's usual initial settings */
	CONFIG_HARMLESS,
	/* changes where or how the repository stores files, which its data depends on */
	CONFIG_STRUCTURE,
	CONFIG_OTHER,
};

/* How a repository's config changes. `before` is NULL if it had none. */
enum config_change harmless_config(const struct buffer *before, const struct buffer *after);
