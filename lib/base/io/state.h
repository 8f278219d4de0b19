/* state.h: the caller's private folder for what agentrun keeps between commands. */
#pragma once

#include "base/error.h"

/* $XDG_STATE_HOME/agentrun, which need not exist; NULL if there is no home. The caller frees it. */
char *state_path(void);
/* Opens the subfolder `name` of state_path(), creating it if `makes`. Otherwise a missing one fails
 * with err->errnum set to ENOENT. */
int state_open(const char *name, bool makes, struct error *err);
