/* masks.h: the paths of a workspace, or of another grant, that the program must not see.
 * Runs in: the supervisor. The options are trusted, and what is in the workspace is not. */
#pragma once

#include "config/request.h"

/* Once the workspace is known: masks what --hide names, and the credentials at its top. */
int masks_prepare(struct request *request, struct error *err);
/* Masks a real path, if it lies in the workspace. */
void masks_add(struct request *request, const char *real);
/* Once all grants are known: masks agentrun's own state folder in each that would show it. */
int masks_hide_state(struct request *request, struct error *err);
const struct strlist *masks_of(const struct request *request, const struct grant *grant);

/* Appends the credentials that are at the top of the workspace now. Returns -1 with errno set. */
int masks_find_credentials(const struct request *request, struct strlist *names);
/* Appends the paths that the policy spells out, and that the workspace does not have yet. */
void masks_list_absent(const struct request *request, struct strlist *paths);
