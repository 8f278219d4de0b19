/* ceilings.h: the caps that are set from inside: rlimits, affinity and the namespaces' sysctls.
 * Runs in: init, privileged, after pivot_root. */
#pragma once

#include "sandbox/sandbox.h"

int ceilings_set(struct sandbox *box, struct error *err);
