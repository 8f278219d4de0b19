#include "sandbox/network.h"

#include <net/if.h>
#include <netlink/netlink.h>
#include <netlink/socket.h>
#include <sched.h>

enum { LOOPBACK_INDEX = 1 }; /* In every namespace. */

/* Returns a libnl code. One message needs none of libnl-route, which is slow to load. */
static int raise_loopback(struct nl_sock *link) {
	struct ifinfomsg up = { .ifi_index = LOOPBACK_INDEX,
		                    .ifi_flags = IFF_UP,
		                    .ifi_change = IFF_UP };
	int code = nl_connect(link, NETLINK_ROUTE);
	if (code >= 0)
		code = nl_send_simple(link, RTM_NEWLINK, 0, &up, sizeof up);
	return code < 0 ? code : nl_wait_for_ack(link);
}

int network_isolate(struct error *err) {
	if (unshare(CLONE_NEWNET) < 0)
		return error_host(err, "create a network namespace");
	struct nl_sock *link = xcheck(nl_socket_alloc());
	const int code = raise_loopback(link);
	nl_socket_free(link);
	if (code >= 0)
		return 0;
	error_set(err, ERROR_HOST, "cannot bring loopback up: %s", nl_geterror(code));
	err->errnum = code == -NLE_PERM || code == -NLE_NOACCESS ? EPERM : 0;
	return -1;
}
