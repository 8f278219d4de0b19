/* network.h: a network namespace with only loopback in it. Runs in: init, privileged. */
#pragma once

#include "base/error.h"

int network_isolate(struct error *err);
