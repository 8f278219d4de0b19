/* git_setup.h: sets up what git needs in the sandbox to behave as it does for the caller.
 * Runs in: the supervisor. */
#pragma once

#include "config/request.h"

/* Grants a linked worktree's repository. Call once the workspace and its masks are known. */
void git_setup_prepare(struct request *request);
/* Loads the caller's git settings. Call once the command is known. */
void git_setup_load_settings(struct request *request);
/* Whether the command or the code has the word "git" in it. */
bool git_setup_is_used(const struct request *request);
/* Adds hints on why git may have failed or behaved differently in the sandbox. `errors` is the
 * program's standard error. */
void git_setup_explain(const struct request *request, const char *errors, struct strlist *hints);
