/* lend.h: decides how each grant gets inside, and for a root caller opens it, since the sandbox's
 * user may not reach it. Runs in: the supervisor, before init exists. */
#pragma once

#include "sandbox/sandbox.h"
#include "supervise/idmap.h"

/* Fills in box->methods and box->trees. */
int lend_grants(struct sandbox *box, const struct host_identity *identity, struct error *err);
/* Whether a workspace would be copied by choice. */
bool lend_would_copy(const struct request *request, const struct grant *grant);
void lend_close(struct sandbox *box);
