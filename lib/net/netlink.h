/* netlink.h: links, addresses and routes. Runs in: init or an envoy, privileged.
 * It needs none of libnl-route, which is slow to load. Each function returns a libnl code. */
#pragma once

#include <netlink/netlink.h>

#include "base/address.h"
#include "base/error.h"

enum { LOOPBACK_INDEX = 1 }; /* In every namespace. */

static inline void drop_netlink(struct nl_sock **link) {
	nl_socket_free(*link);
}

#define auto_netlink __attribute__((cleanup(drop_netlink)))

struct route {
	int family;
	const char *target, *source; /* addresses; NULL for all, and for any */
	int index;
	uint8_t type, table;
	const char *congestion_control, *gateway; /* each may be NULL */
};

/* These two return -1 with `err` set. One moves into a new network namespace; the other connects to
 * the present one, and brings its loopback up. */
int netlink_unshare(struct error *err);
int netlink_start(struct nl_sock **link, struct error *err);

int netlink_raise(struct nl_sock *link, int index);
/* The peer, eth0, appears in the caller's present namespace. Neither end needs ARP. */
int netlink_add_veth(struct nl_sock *link, int index, int peer_index);
/* 1 once the kernel will send on it, and 0 before. */
int netlink_is_running(struct nl_sock *link, int index);
int netlink_add_address(struct nl_sock *link, int index, const char *text);
int netlink_add_route(struct nl_sock *link, const struct route *route);
/* Sets `err` if `code` is a failure, and returns -1 then. */
int netlink_check(int code, const char *attempt, struct error *err);
