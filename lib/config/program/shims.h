/* shims.h: finds a command as the caller's shell would, and resolves the shims of version managers
 * (pyenv, rustup and others) without running them.
 * Runs in: the supervisor. A version file may come from the workspace, so a version is used only as
 * a name inside the manager's own folder. */
#pragma once

#include "base/error.h"

/* Sets *found to the command's path, which the caller frees, or to NULL if it is not on the
 * caller's PATH. Version files are searched for from `folder` upwards. */
int shims_which(const char *name, const char *folder, char **found, struct error *err);
