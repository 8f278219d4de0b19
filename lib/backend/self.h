/* self.h: lists agentrun's binary and libraries. They are copied into a guest, so that agentrun can
 * be its init whatever the guest's root contains.
 * Runs in: the supervisor. */
#pragma once

#include "base/strlist.h"

#define SELF_FOLDER "/run/agentrun"
/* The command that starts agentrun in a guest. Any further arguments go to main(). */
#define SELF_LOADER SELF_FOLDER "/loader"
#define SELF_ARGUMENTS "--library-path " SELF_FOLDER " " SELF_FOLDER "/agentrun"
#define SELF_COMMAND SELF_LOADER " " SELF_ARGUMENTS

/* Adds each file's host path to `sources`, and its path in the guest to `targets`. */
void self_list(struct strlist *sources, struct strlist *targets);
