/* netlink.h: configures links, addresses and routes over rtnetlink.
 * Runs in: init or the child that userns_run starts, with CAP_NET_ADMIN. It avoids libnl-route,
 * which is slow to load. Functions return a libnl code unless noted. */
#pragma once

#include <netlink/netlink.h>

#include "base/address.h"
#include "base/error.h"

enum { LOOPBACK_INDEX = 1 }; /* The same in every network namespace. */

static inline void drop_netlink(struct nl_sock **link) {
	nl_socket_free(*link);
}

#define auto_netlink __attribute__((cleanup(drop_netlink)))

/* Which other addresses are on the link of a new one. */
enum subnet { SUBNET_NONE, SUBNET_ALL };

struct route {
	int family;
	const char *target, *source; /* NULL for a default route, and for any source address */
	int index;
	uint8_t type, table;
	const char *congestion_control, *gateway; /* each may be NULL */
};

/* These two return -1 with `err` set. netlink_unshare moves the caller into a new network
 * namespace. netlink_start opens a netlink socket in the current one, and brings loopback up. */
int netlink_unshare(struct error *err);
int netlink_start(struct nl_sock **link, struct error *err);

int netlink_set_up(struct nl_sock *link, int index);
/* The same for either end of a tap device, with ARP off as for a veth pair. */
int netlink_set_up_as_end(struct nl_sock *link, int index);
/* Creates a veth pair with ARP off: one end in the namespace of `link`, and its peer in the
 * caller's current namespace. Both are named eth0. */
int netlink_add_veth(struct nl_sock *link, int index, int peer_index);
/* Returns 1 once the link's operational state is up, so that it can send, and 0 before. */
int netlink_is_running(struct nl_sock *link, int index);
int netlink_add_address(struct nl_sock *link, int index, const char *text, enum subnet subnet);
int netlink_add_route(struct nl_sock *link, const struct route *route);
/* Sets `err` if `code` is a failure, and returns -1 then. */
int netlink_check(int code, const char *attempt, struct error *err);
