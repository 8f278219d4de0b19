#include "net/offline.h"

#include <fcntl.h>

#include "net/netlink.h"
#include "net/packets.h"
#include "net/userns.h"
#include "spec/protocol.h"

static int send_namespace(int channel, struct error *err) {
	auto_fd_list struct fd_list own = { { open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC) }, 1 };
	if (own.fds[0] < 0)
		return error_host(err, "open the network namespace");
	return channel_send(channel, &(struct message){ .kind = MESSAGE_NETWORK }, &own, err);
}

/* Without a route, connect(2) would fail with no packet to record. So a default route sends
 * everything to loopback without making any address local. It is in the "default" table, which `ip
 * route` does not list. */
int offline_watch(int *sockets, struct nl_sock *link, struct error *err) {
	static const int protocols[OFFLINE_SOCKETS] = { IPPROTO_TCP, IPPROTO_UDP };
	const struct route back = { AF_INET, .source = "127.0.0.1", LOOPBACK_INDEX, RTN_UNICAST,
		                        RT_TABLE_DEFAULT };
	for (size_t i = 0; i < OFFLINE_SOCKETS; i++)
		if ((sockets[i] = packets_open(AF_INET, protocols[i])) < 0 || packets_arm(sockets[i]) < 0)
			return error_host(err, "watch the sandbox's packets");
	return netlink_check(netlink_add_route(link, &back), "route the sandbox's packets", err);
}

/* Sends the namespace to init before configuring it, so that both work in parallel. No program
 * starts until this has returned. */
static int build(void *context, struct error *err) {
	const struct offline *offline = context;
	auto_netlink struct nl_sock *link = NULL;
	if (netlink_unshare(err) < 0 || send_namespace(offline->channel, err) < 0 ||
	    netlink_start(&link, err) < 0)
		return -1;
	return offline_watch(offline->sockets, link, err);
}

int offline_build(struct offline *offline, struct error *err) {
	return userns_run(offline->user_namespace, build, offline, err);
}
