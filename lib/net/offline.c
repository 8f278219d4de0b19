#include "net/offline.h"

#include <fcntl.h>

#include "net/netlink.h"
#include "net/packets.h"
#include "net/userns.h"

static int send_namespace(int channel, struct error *err) {
	auto_fd_list struct fd_list own = { { open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC) }, 1 };
	if (own.fds[0] < 0)
		return error_host(err, "open the network namespace");
	return channel_send(channel, &(struct message){ .kind = MESSAGE_NETWORK }, &own, err);
}

/* With no route at all there would be no packet to record. This one leads back to loopback, from a
 * table that tools do not list, and makes no address local. */
static int watch_packets(int *wires, struct nl_sock *link, struct error *err) {
	static const int protocols[OFFLINE_SOCKETS] = { IPPROTO_TCP, IPPROTO_UDP };
	const struct route back = { AF_INET, .source = "127.0.0.1", LOOPBACK_INDEX, RTN_UNICAST,
		                        RT_TABLE_DEFAULT };
	for (size_t i = 0; i < OFFLINE_SOCKETS; i++)
		if ((wires[i] = packets_open(AF_INET, protocols[i])) < 0 || packets_arm(wires[i]) < 0)
			return error_host(err, "watch the sandbox's packets");
	return netlink_check(netlink_add_route(link, &back), "route the sandbox's packets", err);
}

/* Init needs only the bare namespace to go on, and no program starts before the rest is done. */
static int build(void *context, struct error *err) {
	struct supervisor *run = context;
	auto_netlink struct nl_sock *link = NULL;
	if (netlink_unshare(err) < 0 || send_namespace(run->channel, err) < 0 ||
	    netlink_start(&link, err) < 0)
		return -1;
	return watch_packets(run->offline_sockets, link, err);
}

int offline_build(struct supervisor *run, struct error *err) {
	if (userns_run(run->user_namespace, build, run, err) == 0)
		return 0;
	run->result->failed_stage = STAGE_NAMESPACES;
	return -1;
}
