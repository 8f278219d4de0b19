/* budget.h: the files from which programs learn how much machine they have, rewritten to agree
 * with the caps, so that default heaps and thread pools fit. They inform and enforce nothing.
 * Runs in: init, privileged, while the host's tree is still its root. */
#pragma once

#include "sandbox/sandbox.h"

/* Fills sys/ in the folder `base`. Writes stand-ins for files of /proc into the folder `covers`,
 * and adds their names to `covered`. */
int budget_describe(const struct sandbox *box, int base, int covers, struct strlist *covered,
                    struct error *err);
