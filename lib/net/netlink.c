#include "net/netlink.h"

#include <net/if.h>

#include <linux/if.h>
#include <linux/veth.h>
#include <netinet/ether.h>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <sched.h>

#include "spec/layout.h"

enum { CREATE = NLM_F_CREATE | NLM_F_EXCL, LARGEST_MTU = 65535 };

/* libnl allocates a page for a message. All of these are far smaller, so nla_put cannot fail. */
static struct nl_msg *start(int type, int flags, void *header, size_t size) {
	struct nl_msg *message = xcheck(nlmsg_alloc_simple(type, flags));
	nlmsg_append(message, header, size, NLMSG_ALIGNTO);
	return message;
}

static void put_address(struct nl_msg *message, int type, const char *text) {
	const struct address address = address_literal(text);
	nla_put(message, type, (int)address_size(&address), address.bytes);
}

int netlink_check(int code, const char *attempt, struct error *err) {
	if (code >= 0)
		return 0;
	error_set(err, ERROR_HOST, "cannot %s: %s", attempt, nl_geterror(code));
	err->errnum = code == -NLE_PERM || code == -NLE_NOACCESS ? EPERM : 0;
	return -1;
}

int netlink_set_up(struct nl_sock *link, int index) {
	struct ifinfomsg up = { .ifi_index = index, .ifi_flags = IFF_UP, .ifi_change = IFF_UP };
	return nl_send_sync(link, start(RTM_NEWLINK, 0, &up, sizeof up));
}

int netlink_unshare(struct error *err) {
	return unshare(CLONE_NEWNET) < 0 ? error_host(err, "create a network namespace") : 0;
}

int netlink_start(struct nl_sock **link, struct error *err) {
	*link = xcheck(nl_socket_alloc());
	const int code = nl_connect(*link, NETLINK_ROUTE);
	return netlink_check(code < 0 ? code : netlink_set_up(*link, LOOPBACK_INDEX),
	                     "bring loopback up", err);
}

/* With IFF_NOARP a link addresses frames to its own MAC address, so both ends get the same one. */
static void put_mac(struct nl_msg *message) {
	struct ether_addr mac;
	nla_put(message, IFLA_ADDRESS, sizeof mac, ether_aton_r(LAYOUT_MAC, &mac));
}

int netlink_set_up_as_end(struct nl_sock *link, int index) {
	const unsigned flags = IFF_UP | IFF_NOARP;
	struct ifinfomsg up = { .ifi_index = index, .ifi_flags = flags, .ifi_change = flags };
	struct nl_msg *message = start(RTM_NEWLINK, 0, &up, sizeof up);
	put_mac(message);
	return nl_send_sync(link, message);
}

static void describe_end(struct nl_msg *message) {
	nla_put_string(message, IFLA_IFNAME, "eth0");
	put_mac(message);
	nla_put_u32(message, IFLA_MTU, LARGEST_MTU);
	nla_put_u32(message, IFLA_NUM_TX_QUEUES, 1);
	nla_put_u32(message, IFLA_NUM_RX_QUEUES, 1);
}

int netlink_add_veth(struct nl_sock *link, int index, int peer_index) {
	struct ifinfomsg end = { .ifi_index = index, .ifi_flags = IFF_NOARP, .ifi_change = IFF_NOARP };
	struct nl_msg *message = start(RTM_NEWLINK, CREATE, &end, sizeof end);
	describe_end(message);
	struct nlattr *info = nla_nest_start(message, IFLA_LINKINFO);
	nla_put_string(message, IFLA_INFO_KIND, "veth");
	struct nlattr *data = nla_nest_start(message, IFLA_INFO_DATA);
	struct nlattr *peer = nla_nest_start(message, VETH_INFO_PEER);
	end.ifi_index = peer_index;
	nlmsg_append(message, &end, sizeof end, NLMSG_ALIGNTO);
	describe_end(message);
	nla_put_u32(message, IFLA_NET_NS_PID, (uint32_t)getpid());
	nla_nest_end(message, peer);
	nla_nest_end(message, data);
	nla_nest_end(message, info);
	return nl_send_sync(link, message);
}

static int note_state(struct nl_msg *reply, void *is_running) {
	struct nlattr *state =
		nlmsg_find_attr(nlmsg_hdr(reply), sizeof(struct ifinfomsg), IFLA_OPERSTATE);
	*(bool *)is_running = state && nla_get_u8(state) == IF_OPER_UP;
	return NL_OK;
}

int netlink_is_running(struct nl_sock *link, int index) {
	struct ifinfomsg which = { .ifi_index = index };
	bool is_running = false;
	nl_socket_modify_cb(link, NL_CB_VALID, NL_CB_CUSTOM, note_state, &is_running);
	const int code = nl_send_sync(link, start(RTM_GETLINK, 0, &which, sizeof which));
	nl_socket_modify_cb(link, NL_CB_VALID, NL_CB_DEFAULT, NULL, NULL);
	return code < 0 ? code : is_running;
}

int netlink_add_address(struct nl_sock *link, int index, const char *text, enum subnet subnet) {
	const struct address address = address_literal(text);
	struct ifaddrmsg header = {
		.ifa_family = (uint8_t)address.family,
		.ifa_prefixlen = subnet == SUBNET_ALL ? 0 : (uint8_t)(8 * address_size(&address)),
		.ifa_flags = IFA_F_NODAD,
		.ifa_index = (uint32_t)index,
	};
	struct nl_msg *message = start(RTM_NEWADDR, CREATE, &header, sizeof header);
	put_address(message, IFA_LOCAL, text);
	return nl_send_sync(link, message);
}

int netlink_add_route(struct nl_sock *link, const struct route *route) {
	struct rtmsg header = {
		.rtm_family = (uint8_t)route->family,
		.rtm_dst_len = !route->target             ? 0
		               : route->family == AF_INET ? 32
		                                          : 128,
		.rtm_table = route->table,
		.rtm_protocol = RTPROT_BOOT,
		.rtm_scope = route->type == RTN_LOCAL ? RT_SCOPE_HOST
		             : route->gateway         ? RT_SCOPE_UNIVERSE
		                                      : RT_SCOPE_LINK,
		.rtm_type = route->type,
	};
	struct nl_msg *message = start(RTM_NEWROUTE, NLM_F_CREATE, &header, sizeof header);
	nla_put_u32(message, RTA_OIF, (uint32_t)route->index);
	if (route->target)
		put_address(message, RTA_DST, route->target);
	if (route->gateway)
		put_address(message, RTA_GATEWAY, route->gateway);
	if (route->source)
		put_address(message, RTA_PREFSRC, route->source);
	if (route->congestion_control) {
		struct nlattr *metrics = nla_nest_start(message, RTA_METRICS);
		nla_put_string(message, RTAX_CC_ALGO, route->congestion_control);
		nla_nest_end(message, metrics);
	}
	return nl_send_sync(link, message);
}
