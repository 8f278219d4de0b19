/* git_setup.h: what git needs inside to act as the caller's own would. Runs in: the supervisor. */
#pragma once

#include "config/request.h"

/* Once the workspace and its masks are known: grants a linked worktree's repository. */
void git_setup_prepare(struct request *request);
/* Once the command is known. */
void git_setup_load_settings(struct request *request);
/* Whether the command or the code has the word "git" in it. */
bool git_setup_is_used(const struct request *request);
/* Adds why git may have failed or acted otherwise. `errors` is the program's standard error. */
void git_setup_explain(const struct request *request, const char *errors, struct strlist *hints);
