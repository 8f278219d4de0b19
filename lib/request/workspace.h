/* workspace.h: turns -w, --in, --ro, --hide and --show into grants and masks.
 * Runs in: the supervisor. The options are trusted, and what is in the workspace is not. */
#pragma once

#include "request/request.h"

/* Sets request->workdir in any case. */
int workspace_prepare(struct request *request, struct error *err);
/* For a locked request: opens FILE if the program could see it in the workspace, and makes
 * request->file its real path. */
int workspace_open_file(struct request *request, struct error *err);
/* Whether mounting `path` would show a whole home folder. */
bool workspace_is_too_wide(const char *path);
/* Masks a real path, if it lies in the workspace. */
void workspace_mask(struct request *request, const char *real);
