/* veth.h: the network link between the program and the gateway. Runs in: init, privileged.
 *
 * A veth leads to a second private namespace in which every address is local, so the gateway can
 * listen for all of them there while the program keeps its own ports. That namespace has no other
 * link, and lasts as long as the gateway's sockets. */
#pragma once

#include "spec/network.h"

/* Makes both namespaces, stays in the program's, and sends the gateway its sockets. */
int veth_build(int gateway, const struct network *network, struct error *err);
/* Waits until the gateway is ready, and has written any TLS roots beneath the stage's base/. */
int veth_finish(int gateway, const struct network *network, struct error *err);
