/* dead_end.h: the network namespace of a program with no grant. It has only loopback, and what is
 * sent anywhere else ends at the tripwires. Runs in: an envoy, while init mounts. */
#pragma once

#include "supervise/supervisor.h"

/* Sends init the namespace, and opens run->tripwires in it. */
int dead_end_build(struct supervisor *run, struct error *err);
