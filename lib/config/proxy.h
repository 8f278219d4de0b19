/* proxy.h: reads the caller's HTTPS_PROXY and NO_PROXY. Runs in: the supervisor. */
#pragma once

#include "spec/network.h"

int proxy_from_environment(struct network *network, struct error *err);
