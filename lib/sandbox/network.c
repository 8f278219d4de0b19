#include "sandbox/network.h"

#include "gateway/packets.h"
#include "sandbox/netlink.h"
#include "sandbox/uplink.h"

/* With no route at all there would be no packet to record. This one leads back to loopback, from a
 * table that tools do not list, and makes no address local. */
static int lay_tripwires(struct sandbox *box, struct nl_sock *link, struct error *err) {
	const struct route dead_end = { AF_INET, .source = "127.0.0.1", LOOPBACK_INDEX, RTN_UNICAST,
		                            RT_TABLE_DEFAULT };
	if ((box->tripwires[0] = packets_open(AF_INET, IPPROTO_TCP)) < 0 ||
	    (box->tripwires[1] = packets_open(AF_INET, IPPROTO_UDP)) < 0)
		return error_host(err, "watch the sandbox's packets");
	return netlink_check(netlink_add_route(link, &dead_end), "route the sandbox's packets", err);
}

int network_isolate(struct sandbox *box, struct error *err) {
	auto_netlink struct nl_sock *link = NULL;
	if (network_is_granted(&box->request->network))
		return uplink_build(box, err);
	return netlink_unshare(&link, err) < 0 ? -1 : lay_tripwires(box, link, err);
}
