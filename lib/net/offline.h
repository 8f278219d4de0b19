/* offline.h: the network namespace of a program with no grant. It has only loopback, and what is
 * sent anywhere else ends at the tripwires. Runs in: an envoy, while init mounts. */
#pragma once

#include "sandbox/supervisor.h"

/* Sends init the namespace, and opens run->offline_sockets in it. */
int offline_build(struct supervisor *run, struct error *err);
