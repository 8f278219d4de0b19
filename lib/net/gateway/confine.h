/* confine.h: drops every privilege and system call that the gateway does not need for relaying.
 * Runs in: the gateway. */
#pragma once

#include "spec/idmap.h"

/* Afterwards the gateway can use the descriptors that it has, and can open only TCP sockets. */
int confine_gateway(const struct host_identity *identity, struct error *err);
