#include "net/veth.h"

#include <net/if.h>

#include <arpa/nameser.h>
#include <linux/if_tun.h>
#include <netinet/tcp.h>
#include <string.h>

#include "base/clock.h"
#include "base/io/file.h"
#include "net/netlink.h"
#include "net/packets.h"
#include "spec/layout.h"
#include "spec/protocol.h"
#include "spec/runtime.h"

#define TIMEOUT (20 * SECOND)
/* The host's default may be BBR, whose pacing halves the speed of a link that never congests. */
#define CONGESTION_CONTROL "reno"
/* If both ends had the same index, the kernel would take up to a second to report the carrier. */
enum { OUTER_INDEX = 2, INNER_INDEX = 3 };

struct veth {
	int gateway; /* the channel to it */
	const struct network *network;
	struct nl_sock *outer, *inner;
	int outer_index;
	bool has_ipv6;
};

static void veth_free(struct veth *veth) {
	nl_socket_free(veth->outer);
	nl_socket_free(veth->inner);
}

/* Sends `fd` to the gateway and closes it. If `fd` is -1, reports the failure in errno. */
static int send_listener(const struct veth *veth, enum listener_kind kind, int fd,
                         struct error *err) {
	auto_fd_list struct fd_list fds = { { fd }, 1 };
	if (fd < 0)
		return error_host(err, "open a socket for the gateway");
	const struct message message = { MESSAGE_LISTENER, .listener = kind };
	return channel_send(veth->gateway, &message, &fds, err);
}

static int open_bound(int type, const struct address *address, uint16_t port) {
	union socket_address local;
	const socklen_t size = address_to_socket(address, port, &local);
	auto_close int fd = socket(address->family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	return fd < 0 || bind(fd, &local.any, size) < 0 ? -1 : take_fd(&fd);
}

static int open_listener(const struct address *address, uint16_t port) {
	auto_close int fd = open_bound(SOCK_STREAM, address, port);
	if (fd < 0 || listen(fd, SOMAXCONN) < 0)
		return -1;
	setsockopt(fd, SOL_TCP, TCP_CONGESTION, CONGESTION_CONTROL, strlen(CONGESTION_CONTROL));
	return take_fd(&fd);
}

static int listen_at(const struct veth *veth, const char *text, struct error *err) {
	const struct address address = address_literal(text);
	const struct port_set set =
		network_ports(veth->network, address_is_loopback(&address) ? &address : NULL);
	for (size_t i = 0; i < set.count; i++)
		if (send_listener(veth, LISTENER_TCP, open_listener(&address, set.ports[i]), err) < 0)
			return -1;
	return 0;
}

static int watch_packets(const struct veth *veth, int family, struct error *err) {
	if (send_listener(veth, LISTENER_PACKETS, packets_open(family, IPPROTO_TCP), err) < 0)
		return -1;
	return send_listener(veth, LISTENER_PACKETS, packets_open(family, IPPROTO_UDP), err);
}

static int claim_all_addresses(const struct veth *veth, int family) {
	const struct route all = { family, .index = LOOPBACK_INDEX, RTN_LOCAL, RT_TABLE_LOCAL };
	return netlink_add_route(veth->outer, &all);
}

static int set_up_outer(struct veth *veth, struct error *err) {
	const struct address nameserver = address_literal(LAYOUT_NAMESERVER);
	veth->has_ipv6 = claim_all_addresses(veth, AF_INET6) >= 0; /* A host may have it off. */
	if (netlink_check(claim_all_addresses(veth, AF_INET), "route to the gateway", err) < 0 ||
	    send_listener(veth, LISTENER_DNS, open_bound(SOCK_DGRAM, &nameserver, NS_DEFAULTPORT),
	                  err) < 0 ||
	    watch_packets(veth, AF_INET, err) < 0 ||
	    (veth->has_ipv6 && watch_packets(veth, AF_INET6, err) < 0))
		return -1;
	const struct port_set granted = network_ports(veth->network, NULL);
	bool is_served = false; /* by the listener for a grant of that port */
	for (size_t i = 0; i < granted.count; i++)
		is_served |= granted.ports[i] == NS_DEFAULTPORT;
	if (!is_served &&
	    send_listener(veth, LISTENER_TCP, open_listener(&nameserver, NS_DEFAULTPORT), err) < 0)
		return -1;
	return listen_at(veth, veth->has_ipv6 ? "::" : "0.0.0.0", err);
}

/* Waits until the link is up. The kernel drops packets that are sent earlier, and a program may
 * send one as soon as it starts. */
static int await_carrier(struct nl_sock *link, int index) {
	const int64_t give_up = clock_now() + TIMEOUT;
	int outcome;
	while ((outcome = netlink_is_running(link, index)) == 0 && clock_now() < give_up)
		usleep(50);
	return outcome == 0 ? -NLE_AGAIN : outcome;
}

static int join(const struct veth *veth, struct error *err) {
	int code = netlink_add_veth(veth->outer, OUTER_INDEX, INNER_INDEX);
	if (netlink_check(code, "make a veth pair", err) < 0)
		return code == -NLE_OPNOTSUPP ? error_hint(err, "have root run: modprobe veth") : -1;
	if ((code = netlink_set_up(veth->outer, OUTER_INDEX)) >= 0 &&
	    (code = netlink_set_up(veth->inner, INNER_INDEX)) >= 0 &&
	    (code = await_carrier(veth->outer, OUTER_INDEX)) >= 0)
		code = await_carrier(veth->inner, INNER_INDEX);
	return netlink_check(code, "bring the veth pair up", err);
}

static const char *programs_address(int family) {
	return family == AF_INET ? LAYOUT_ADDRESS : LAYOUT_ADDRESS6;
}

int veth_address_inner(struct nl_sock *inner, int index, int family) {
	const char *own = programs_address(family);
	const struct route out = { family, .index = index, RTN_UNICAST, RT_TABLE_MAIN,
		                       CONGESTION_CONTROL };
	/* The kernel adds this IPv6 local route itself, but asynchronously, which can be too late. */
	const struct route home = { family, own, .index = index, RTN_LOCAL, RT_TABLE_LOCAL };
	int code = family == AF_INET ? 0 : netlink_add_route(inner, &home);
	code = code < 0 ? code : netlink_add_address(inner, index, own, SUBNET_NONE);
	return code < 0 ? code : netlink_add_route(inner, &out);
}

static int route_back(const struct veth *veth, int family) {
	const struct route back = { family, programs_address(family), .index = veth->outer_index,
		                        RTN_UNICAST, RT_TABLE_LOCAL };
	return netlink_add_route(veth->outer, &back);
}

static int address_program(const struct veth *veth, int family, struct error *err) {
	int code = route_back(veth, family);
	code = code < 0 ? code : veth_address_inner(veth->inner, INNER_INDEX, family);
	if (netlink_check(code, "give the sandbox its address", err) < 0)
		return -1;
	return listen_at(veth, family == AF_INET ? "127.0.0.1" : "::1", err);
}

int veth_build(int gateway, const struct network *network, struct error *err) {
	__attribute__((cleanup(veth_free))) struct veth veth = { .gateway = gateway,
		                                                     .network = network,
		                                                     .outer_index = OUTER_INDEX };
	/* clang-format off */
	if (netlink_unshare(err) < 0 ||
	    netlink_start(&veth.outer, err) < 0 ||
	    set_up_outer(&veth, err) < 0 ||
	    netlink_unshare(err) < 0 ||
	    netlink_start(&veth.inner, err) < 0 ||
	    join(&veth, err) < 0 ||
	    address_program(&veth, AF_INET, err) < 0)
		return -1;
	/* clang-format on */
	return veth.has_ipv6 ? address_program(&veth, AF_INET6, err) : 0;
}

/* The device outlasts the descriptor, so that the monitor can attach to it with no capability. */
static int make_tap(int folder, const char *path, struct error *err) {
	struct ifreq device = { .ifr_name = RUNTIME_TAP, .ifr_flags = IFF_TAP | IFF_NO_PI };
	auto_close int tun = openat(folder, path, O_RDWR | O_CLOEXEC);
	if (tun < 0 || ioctl(tun, TUNSETIFF, &device) < 0 ||
	    ioctl(tun, TUNSETOWNER, (unsigned long)LAYOUT_ID) < 0 || ioctl(tun, TUNSETPERSIST, 1UL) < 0)
		return error_host(err, "make a tap device");
	return (int)if_nametoindex(RUNTIME_TAP);
}

int veth_build_tap(int gateway, const struct network *network, int folder, const char *tun,
                   struct error *err) {
	__attribute__((cleanup(veth_free))) struct veth veth = { .gateway = gateway,
		                                                     .network = network };
	if (netlink_unshare(err) < 0 || netlink_start(&veth.outer, err) < 0 ||
	    set_up_outer(&veth, err) < 0 || (veth.outer_index = make_tap(folder, tun, err)) < 0)
		return -1;
	int code = netlink_set_up_as_end(veth.outer, veth.outer_index);
	code = code < 0 ? code : route_back(&veth, AF_INET);
	code = code < 0 || !veth.has_ipv6 ? code : route_back(&veth, AF_INET6);
	return netlink_check(code, "bring the tap device up", err);
}

static int open_roots(struct fd_list *files, struct error *err) {
	static const char *const paths[] = {
		[ROOTS_ALL] = "base" LAYOUT_ALL_ROOTS,
		[ROOTS_ADDED] = "base" LAYOUT_ADDED_ROOTS,
		[ROOTS_JAVA] = "base" LAYOUT_JAVA_ROOTS,
	};
	for (size_t i = 0; i < COUNT_OF(paths); i++)
		if (file_make_folder(AT_FDCWD, "base/etc/agentrun") < 0 ||
		    (files->fds[files->count++] =
		         open(paths[i], O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0444)) < 0)
			return error_host(err, "make the sandbox's %s", paths[i]);
	return 0;
}

int veth_finish(int gateway, const struct network *network, struct error *err) {
	auto_fd_list struct fd_list files = { 0 };
	struct message message = { .kind = MESSAGE_LINKED };
	if (gateway < 0)
		return 0;
	if (network_adds_roots(network) && open_roots(&files, err) < 0)
		return -1;
	if (channel_send(gateway, &message, &files, err) < 0 ||
	    channel_receive(gateway, &message, NULL, err) < 0)
		return error_set(err, ERROR_HOST, "the network gateway died during set-up");
	if (message.kind == MESSAGE_READY)
		return 0;
	*err = message.failure.error;
	return -1;
}
