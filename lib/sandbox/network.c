#include "sandbox/network.h"

#include "gateway/packets.h"
#include "sandbox/netlink.h"
#include "sandbox/uplink.h"

/* With no route at all there would be no packet to record. This one leads back to loopback, from a
 * table that tools do not list, and makes no address local. */
static int lay_tripwires(const struct sandbox *box, struct nl_sock *link, struct error *err) {
	const struct route dead_end = { AF_INET, .source = "127.0.0.1", LOOPBACK_INDEX, RTN_UNICAST,
		                            RT_TABLE_DEFAULT };
	auto_parcel struct parcel wires = {
		{ packets_open(AF_INET, IPPROTO_TCP), packets_open(AF_INET, IPPROTO_UDP) },
		TRIPWIRE_COUNT,
	};
	if (wires.fds[0] < 0 || wires.fds[1] < 0)
		return error_host(err, "watch the sandbox's packets");
	if (channel_send(box->channel, &(struct message){ .kind = MESSAGE_TRIPWIRES }, &wires, err) < 0)
		return -1;
	return netlink_check(netlink_add_route(link, &dead_end), "route the sandbox's packets", err);
}

int network_isolate(const struct sandbox *box, struct error *err) {
	auto_netlink struct nl_sock *link = NULL;
	if (network_is_granted(&box->request->network))
		return uplink_build(box, err);
	return netlink_unshare(&link, err) < 0 ? -1 : lay_tripwires(box, link, err);
}
