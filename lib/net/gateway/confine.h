/* confine.h: takes from the gateway all that relaying does not need. Runs in: the gateway. */
#pragma once

#include "spec/idmap.h"

/* Afterwards it can use its descriptors, and make TCP sockets. */
int confine_gateway(const struct host_identity *identity, struct error *err);
