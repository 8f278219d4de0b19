/* offline.h: the network namespace of a sandbox with no grant. It has only loopback. Packets for
 * any other address are routed back to raw sockets, from which offline_packets.h records them.
 * Runs in: a helper of the supervisor (see userns.h), while init makes its mounts. */
#pragma once

#include "base/error.h"
#include "net/netlink.h"
#include "net/offline_packets.h"

struct offline {
	int user_namespace; /* the sandbox's, which will own the new namespace */
	int channel;        /* to init, which is sent the new namespace */
	int *sockets;       /* takes OFFLINE_SOCKETS descriptors */
};

int offline_build(struct offline *offline, struct error *err);
/* Opens those sockets in the caller's own namespace, as a virtual machine's init does. */
int offline_watch(int *sockets, struct nl_sock *link, struct error *err);
