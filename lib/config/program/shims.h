/* shims.h: finds a command as the caller's shell would, and sees through version managers without
 * running them. Runs in: the supervisor. Version files may be the workspace's, so a version is only
 * ever a name in the manager's own folder. */
#pragma once

#include "base/error.h"

/* *found is NULL if the caller's PATH has no such command, and else the caller's to free. Version
 * files are looked for from `folder` upwards. */
int shims_which(const char *name, const char *folder, char **found, struct error *err);
