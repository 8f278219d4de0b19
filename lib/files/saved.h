/* saved.h: a change set in a file, as agentrun-changes(5) describes it.
 * Runs in: the supervisor, which writes the file, and `agentrun apply`, which treats it as
 * hostile. */
#pragma once

#include "files/changes.h"

/* Replaces `path` atomically. Only the holds that --trust cannot override are stored. */
int saved_write(const struct change_set *set, const char *path, struct error *err);
/* Validates the whole file before it returns any change. */
int saved_read(const char *path, struct change_set *set, struct error *err);
