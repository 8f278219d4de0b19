/* network.h: the program's network namespace. Runs in: init, privileged.
 * With no grant it has only loopback, and what is sent anywhere else ends at the tripwires. */
#pragma once

#include "sandbox/sandbox.h"

int network_isolate(const struct sandbox *box, struct error *err);
