/* listeners.h: the sockets at which a program's connections, look-ups and stray packets arrive.
 * Runs in: the gateway. */
#pragma once

#include "net/gateway/gateway.h"

/* Takes `fd` over. */
int listeners_add(struct gateway *gateway, enum listener_kind kind, int fd, struct error *err);
/* Serves what is still waiting, once the program has ended. */
void listeners_finish(struct gateway *gateway);
