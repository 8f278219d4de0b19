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
/* For a session: adds the credentials that have appeared since, and what they link to. */
void masks_update(struct request *request);
/* Masks the host path `real` in each grant that holds it. Returns one in which it cannot, or
 * NULL. */
const struct grant *masks_hide_everywhere(struct request *request, const char *real);
