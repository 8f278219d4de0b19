/* saved.h: a change set in a file, as agentrun-changes(5) describes it.
 * Runs in: the supervisor, which writes it, and `apply`, to which it is hostile. */
#pragma once

#include "files/changes.h"

/* Replaces `path` at once, or not at all. Of the holds it keeps only those that no --trust lifts.
 */
int saved_write(const struct change_set *set, const char *path, struct error *err);
/* Checks all of the file before it returns any of it. */
int saved_read(const char *path, struct change_set *set, struct error *err);
