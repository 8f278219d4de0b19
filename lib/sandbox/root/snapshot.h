/* snapshot.h: copies the host's shown configuration into a root that will be cached, where it needs
 * no mounts. Runs in: the supervisor, as the sandbox's user. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/strlist.h"

/* Whether snapshot_write deals with this pattern of base.show. Those outside /etc may be data that
 * changes often. */
bool snapshot_covers(const char *pattern);
/* Copies what the covered `patterns` match to `top`. A match that is large, or not readable by
 * everyone, gets a mount in `plan` instead. `sources` gets the paths whose stamps tell whether the
 * outcome would still be the same. */
int snapshot_write(int top, const struct strlist *patterns, struct buffer *plan,
                   struct strlist *sources, struct error *err);
