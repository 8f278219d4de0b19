/* self.h: this program and its libraries, to be a guest's init whatever that guest's root holds.
 * Runs in: the supervisor. */
#pragma once

#include "base/strlist.h"

#define SELF_FOLDER "/run/agentrun"
/* The words after these are main's. */
#define SELF_LOADER SELF_FOLDER "/loader"
#define SELF_ARGUMENTS "--library-path " SELF_FOLDER " " SELF_FOLDER "/agentrun"

/* Adds each file's path here to `sources`, and its path in the guest to `targets`. */
void self_list(struct strlist *sources, struct strlist *targets);
