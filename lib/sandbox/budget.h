/* budget.h: the files from which programs learn how much machine they have, rewritten to agree
 * with the caps, so that default heaps and thread pools fit. They inform and enforce nothing.
 * Runs in: init, privileged, while the host's tree is still its root. */
#pragma once

#include "sandbox/sandbox.h"

/* Fills sys/ in the folder `base`. Writes cgroup/ and stand-ins for files of /proc into the folder
 * `covers`, and adds the names of those to `covered`. */
int budget_describe(const struct sandbox *box, int base, int covers, struct strlist *covered,
                    struct error *err);
/* Rewrites those that tell of memory. Runs in: the supervisor of a warm sandbox. */
int budget_revise(const struct limits *limits, int covers, struct error *err);
