/* workspace.h: turns -w, --in and --ro into grants.
 * Runs in: the supervisor. The options are trusted, and what is in the workspace is not. */
#pragma once

#include "config/request.h"

/* Sets request->workdir, with or without a workspace. */
int workspace_prepare(struct request *request, struct error *err);
/* For a locked request: opens FILE if the program could see it in the workspace, and makes
 * request->file its real path. */
int workspace_open_file(struct request *request, struct error *err);
/* Sets request->start_dir from -C. */
void workspace_choose_start(struct request *request);
/* Whether FILE names a path in the workspace. */
bool workspace_has_file(const struct request *request);
/* Opens such a FILE in the session's copy, which may differ from the host's. */
int workspace_open_in_session(struct request *request, struct error *err);
