/* veth.h: the network link between the program and the gateway. Runs in: init, privileged.
 *
 * A veth leads to a second private namespace in which every address is local, so the gateway can
 * listen for all of them there while the program keeps its own ports. That namespace has no other
 * link, and lasts as long as the gateway's sockets. */
#pragma once

#include "net/netlink.h"
#include "spec/network.h"

/* Makes both namespaces, stays in the program's, and sends the gateway its sockets. */
int veth_build(int gateway, const struct network *network, struct error *err);
/* For a monitor: makes only the gateway's namespace, and stays in it. The link is the tap device
 * RUNTIME_TAP, made through the node `tun` as openat(2) finds it. */
int veth_build_tap(int gateway, const struct network *network, int folder, const char *tun,
                   struct error *err);
/* Gives the program's end of either link its address and its route. Returns a libnl code. */
int veth_address_inner(struct nl_sock *inner, int index, int family);
/* Waits until the gateway is ready, and has written any TLS roots beneath the stage's base/. */
int veth_finish(int gateway, const struct network *network, struct error *err);
