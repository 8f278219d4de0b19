#include "net/gateway/listeners.h"

#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "net/dns.h"
#include "net/gateway/connection.h"
#include "net/gateway/nameserver.h"
#include "net/packets.h"
#include "spec/layout.h"

/* Limits the CPU time that a flood can take. After BURST of credit is used up, a listener gets
 * about 1/REST_PER_TURN of a CPU. */
#define BURST (50 * MILLISECOND)
enum { REST_PER_TURN = 4, TURN_MAX = 32, DRAIN_MAX = 8192 };

struct listener {
	SLIST_ENTRY(listener) link;
	struct gateway *gateway;
	enum listener_kind kind;
	int fd;
	struct event *arrival, *end_of_rest;
	int64_t rested_at;
	uint32_t lost; /* the socket's count of dropped packets, as far as it is in the log */
};

static struct destination place_of(struct gateway *gateway, struct address address, uint16_t port) {
	struct destination place = { .port = port };
	/* A dual-stack socket reports IPv4 as ::ffff:a.b.c.d. */
	if (address_in_any(&address, "::ffff:0:0/96"))
		address = address_of(AF_INET, address.bytes + 12);
	const struct name *name = names_by_stand_in(&gateway->names, &address, gateway_now());
	if (name)
		memcpy(place.name, name->text, sizeof place.name);
	else
		place.address = address;
	if (address_is_loopback(&address))
		memcpy(place.name, "localhost", sizeof "localhost");
	return place;
}

static bool is_nameserver(const struct destination *place) {
	return place->port == NS_DEFAULTPORT && address_in_any(&place->address, LAYOUT_NAMESERVER);
}

/* Each serve_* function handles one connection, query or packet, and returns false if none was
 * waiting. */
static bool serve_tcp(const struct listener *listener) {
	union socket_address wanted = { 0 };
	uint16_t port;
	auto_close int fd = accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	if (fd < 0 || getsockname(fd, &wanted.any, &(socklen_t){ sizeof wanted }) < 0)
		return errno != EAGAIN;
	const struct address address = address_from_socket(&wanted, &port);
	const struct destination place = place_of(listener->gateway, address, port);
	if (is_nameserver(&place))
		nameserver_serve_stream(listener->gateway, take_fd(&fd));
	else
		connection_open(listener->gateway, take_fd(&fd), &place);
	return true;
}

static bool serve_nameserver(const struct listener *listener) {
	return nameserver_serve_datagram(listener->gateway, listener->fd);
}

/* Logs an attempt seen on a raw socket. The kernel has already refused it, unless it was addressed
 * to the TCP or DNS listener, which handles it instead. */
static bool serve_packets(const struct listener *listener) {
	struct gateway *gateway = listener->gateway;
	struct packet packet;
	if (!packets_receive(listener->fd, &packet))
		return false;
	const struct destination place = place_of(gateway, packet.target, packet.port);
	const struct port_set listening = network_ports(&gateway->spec->network, NULL);
	bool has_listener = is_nameserver(&place);
	for (size_t i = 0; i < listening.count; i++)
		has_listener |= packet.protocol == IPPROTO_TCP && packet.port == listening.ports[i];
	if (packet.protocol != 0 && !has_listener)
		rules_record_ungranted(gateway->egress, packet.protocol, &place);
	return true;
}

static void serve(const struct listener *listener, size_t most) {
	static bool (*const servers[])(const struct listener *) = {
		[LISTENER_TCP] = serve_tcp,
		[LISTENER_DNS] = serve_nameserver,
		[LISTENER_PACKETS] = serve_packets,
	};
	for (size_t i = 0; i < most && servers[listener->kind](listener); i++)
		;
}

static void handle_readable(int fd, short what, void *context) {
	struct listener *listener = context;
	const int64_t before = clock_cpu(), earliest = clock_now() - BURST;
	(void)fd, (void)what;
	serve(listener, TURN_MAX);
	listener->rested_at =
		MAX(listener->rested_at, earliest) + REST_PER_TURN * (clock_cpu() - before);
	const struct timeval rest = clock_interval_until(listener->rested_at);
	if (evutil_timerisset(&rest))
		event_add(listener->end_of_rest, &rest);
	else
		event_add(listener->arrival, NULL);
}

int listeners_add(struct gateway *gateway, enum listener_kind kind, int fd, struct error *err) {
	struct listener *listener = xrealloc(NULL, 1, sizeof *listener);
	*listener = (struct listener){
		.gateway = gateway,
		.kind = kind,
		.fd = fd,
		.arrival = xcheck(event_new(gateway->events, fd, EV_READ, handle_readable, listener)),
		.end_of_rest = xcheck(evtimer_new(gateway->events, handle_readable, listener)),
	};
	SLIST_INSERT_HEAD(&gateway->listeners, listener, link);
	if ((kind == LISTENER_PACKETS && packets_arm(fd) < 0) || event_add(listener->arrival, NULL) < 0)
		return error_host(err, "watch the gateway's sockets");
	return 0;
}

void listeners_drain(struct gateway *gateway) {
	struct listener *listener;
	SLIST_FOREACH(listener, &gateway->listeners, link) {
		serve(listener, DRAIN_MAX);
		if (listener->kind != LISTENER_PACKETS)
			continue;
		const uint32_t lost = (uint32_t)packets_lost(listener->fd);
		gateway->egress->omitted += lost - listener->lost;
		listener->lost = lost;
	}
}
