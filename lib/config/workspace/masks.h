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
