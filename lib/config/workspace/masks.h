/* masks.h: the paths of a workspace, or of another grant, that the program must not see.
 * Runs in: the supervisor. The options are trusted, and what is in the workspace is not. */
#pragma once

#include "config/request.h"

/* Once the workspace is known: masks what --hide names, and the credentials at its top. */
int masks_prepare(struct request *request, struct error *err);
/* Masks a real path, if it lies in the workspace. */
void masks_add(struct request *request, const char *real);
/* Masks agentrun's state folder in every grant that contains it. Call once all grants are known. */
int masks_hide_state(struct request *request, struct error *err);
const struct strlist *masks_of(const struct request *request, const struct grant *grant);

/* Appends the credentials that are at the top of the workspace now. Returns -1 with errno set. */
int masks_find_credentials(const struct request *request, struct strlist *names);
/* Appends the policy's literal credential paths that do not exist in the workspace yet. */
void masks_list_absent(const struct request *request, struct strlist *paths);
