/* listeners.h: the sockets that receive the program's connections, DNS queries and packets for
 * ports with no listener.
 * Runs in: the gateway. */
#pragma once

#include "net/gateway/gateway.h"

/* Takes ownership of `fd`. */
int listeners_add(struct gateway *gateway, enum listener_kind kind, int fd, struct error *err);
/* Serves what is still waiting, so that the log has every attempt of a command that has ended. */
void listeners_drain(struct gateway *gateway);
