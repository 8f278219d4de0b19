#include <string.h>

#include "base/clock.h"
#include "net/gateway/connection.h"
#include "net/gateway/reach.h"

#define TIMEOUT (30 * SECOND)
#define TIMEOUT_WITH_OTHERS (3 * SECOND) /* If there is another address to try. */

static const struct proxy *proxy_of(const struct connection *connection) {
	const struct network *network = connection->terms.network;
	return connection->terms.is_forwarded ? &network->http_proxy : &network->proxy;
}

/* What the gateway's socket connects to: the caller's proxy, or else the destination itself. */
static const struct destination *first_hop(const struct connection *connection) {
	return connection->dial.is_proxied ? &proxy_of(connection)->place : &connection->terms.place;
}

static void enter(struct connection *connection, enum dial_state state, int64_t timeout) {
	connection->dial.state = state;
	connection->deadline = timeout > 0 ? clock_now() + timeout : 0;
}

static bool fail(struct connection *connection, struct verdict verdict) {
	const bool is_proxys = connection->dial.is_proxied && (verdict.reason == REASON_UNRESOLVED ||
	                                                       verdict.reason == REASON_UNREACHABLE);
	connection->dial.failure = verdict;
	if (is_proxys)
		connection->dial.failure.reason = REASON_PROXY;
	endpoint_close(&connection->server, true);
	enter(connection, DIAL_FAILED, 0);
	return true;
}

static bool fail_for_full_log(struct connection *connection) {
	return fail(connection,
	            verdict_of(REASON_TOO_MANY, "%d destinations in one result", EGRESS_LOG_MAX));
}

static bool is_timed_out(const struct connection *connection) {
	return clock_now() >= connection->deadline;
}

/* Adds `address` to those to try, if it is allowed. A private address is allowed when the caller
 * chose it (a proxy, a pinned name or a granted address), but not merely because DNS returned
 * it. */
static void add_candidate(struct connection *connection, const struct address *address,
                          bool is_chosen) {
	struct dial *dial = &connection->dial;
	const struct verdict verdict =
		rules_check_address(&connection->terms, address, is_chosen || dial->is_proxied);
	if (!verdict.reason)
		dial->addresses[dial->count++] = *address;
	else if (dial->failure.reason != REASON_METADATA_ADDRESS)
		dial->failure = verdict;
}

static bool try_next_address(struct connection *connection) {
	struct dial *dial = &connection->dial;
	endpoint_close(&connection->server, false);
	if (dial->next == dial->count)
		return fail(connection, dial->failure);
	if (!connection_log_allowed(connection))
		return fail_for_full_log(connection);
	const int family = dial->addresses[dial->next++].family;
	const int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (fd < 0) {
		dial->failure = verdict_of(REASON_UNREACHABLE, "%s", strerror(errno));
		return try_next_address(connection);
	}
	endpoint_open(&connection->server, fd, connection->gateway->events, connection_pump,
	              connection);
	enter(connection, DIAL_CONNECTING, dial->next < dial->count ? TIMEOUT_WITH_OTHERS : TIMEOUT);
	return true;
}

static bool await_addresses(struct connection *connection) {
	struct dial *dial = &connection->dial;
	const struct name *name = dial->name;
	if (name->is_resolving)
		return false;
	if (name->count == 0)
		return fail(connection, name->failure);
	for (size_t i = 0; i < name->count; i++)
		add_candidate(connection, &name->addresses[i], name->is_pinned);
	return try_next_address(connection);
}

static void resolve(struct connection *connection, const char *text) {
	struct gateway *gateway = connection->gateway;
	struct dial *dial = &connection->dial;
	const int64_t now = gateway_now();
	/* A name can carry data, so none goes to the resolver that the log has no room for. */
	if (gateway->egress->allowed_count == EGRESS_LOG_MAX &&
	    !egress_log_enter(gateway->egress, &connection->terms.place)) {
		fail_for_full_log(connection);
	} else if ((dial->name = names_enter(&gateway->names, text, now))) {
		dial->name->holders++;
		names_resolve(dial->name, now);
		enter(connection, DIAL_RESOLVING, 0);
	} else {
		fail(connection, names_full());
	}
}

void dial_start(struct connection *connection) {
	const struct terms *terms = &connection->terms;
	struct dial *dial = &connection->dial;
	/* A proxy would connect to any address it is given. So a metadata address inside a granted
	 * block bypasses the proxy, and rules_check_address refuses it below. */
	dial->is_proxied = reach_of(&terms->place.address) != REACH_METADATA &&
	                   proxy_serves(proxy_of(connection), &terms->place);
	const struct destination *hop = first_hop(connection);
	if (hop->address.family) {
		add_candidate(connection, &hop->address, true);
		/* A server on localhost may listen on 127.0.0.1 or ::1, so try the other one as well. */
		const struct destination other = {
			.name = "localhost",
			.address = address_literal(hop->address.family == AF_INET ? "::1" : "127.0.0.1"),
			.port = hop->port,
		};
		if (*hop->name &&
		    network_access(terms->network, &other) == network_access(terms->network, hop))
			add_candidate(connection, &other.address, true);
		try_next_address(connection);
	} else {
		resolve(connection, hop->name);
	}
}

static bool mark_open(struct connection *connection) {
	connection->server.lane = &connection->lane;
	enter(connection, DIAL_OPEN, 0);
	return true;
}

static bool ask_for_tunnel(struct connection *connection) {
	const struct destination *place = &connection->terms.place;
	const char *login = proxy_of(connection)->login;
	auto_free char *target = host_with_port(host_label(place).text, place->port);
	auto_free char *request = xasprintf("CONNECT %s HTTP/1.1\r\nHost: %s\r\n%s%s%s\r\n", target,
	                                    target, login ? "Proxy-Authorization: Basic " : "",
	                                    login ? login : "", login ? "\r\n" : "");
	endpoint_write(&connection->server, request, strlen(request));
	http_start(&connection->dial.proxy_reply, HTTP_RESPONSE);
	enter(connection, DIAL_TUNNELING, TIMEOUT);
	return true;
}

/* Calling connect(2) again on a non-blocking socket reports the state of the first call. */
static bool await_connection(struct connection *connection) {
	struct dial *dial = &connection->dial;
	union socket_address to;
	const socklen_t size =
		address_to_socket(&dial->addresses[dial->next - 1], first_hop(connection)->port, &to);
	if (connect(connection->server.fd, &to.any, size) == 0 || errno == EISCONN)
		return dial->is_proxied && !connection->terms.is_forwarded ? ask_for_tunnel(connection)
		                                                           : mark_open(connection);
	const int errnum = errno;
	const bool is_pending = errnum == EINPROGRESS || errnum == EALREADY;
	if (is_pending && !is_timed_out(connection))
		return false;
	if (dial->failure.reason != REASON_UNREACHABLE)
		dial->failure =
			verdict_of(REASON_UNREACHABLE, "%s", strerror(is_pending ? ETIMEDOUT : errnum));
	return try_next_address(connection);
}

/* Reads the proxy's reply to CONNECT one byte at a time, so that any bytes from the server that
 * follow it stay in the socket. */
static bool await_tunnel(struct connection *connection) {
	struct http_reader *reply = &connection->dial.proxy_reply;
	auto_buffer struct buffer unused = { 0 };
	struct reader got;
	if (connection->server.has_ended || is_timed_out(connection))
		return fail(connection, verdict_of(REASON_PROXY, "it gave no answer"));
	if (!endpoint_read(&connection->server, 1, &got))
		return false;
	const enum http_event event = http_read(reply, &got, &unused);
	if (event == HTTP_NEEDS_MORE)
		return true;
	if (event != HTTP_HAS_HEAD)
		return fail(connection, verdict_of(REASON_PROXY, "its answer is not HTTP"));
	if (reply->head.status / 100 != 2)
		return fail(connection, verdict_of(REASON_PROXY, "it answered %u", reply->head.status));
	return mark_open(connection);
}

static bool start_tls(struct connection *connection) {
	connection->server.tls = tls_connect(&connection->gateway->tls, &connection->peer);
	if (!connection->server.tls)
		return fail(connection, verdict_of(REASON_UPSTREAM_TLS, "%s", openssl_reason()));
	enter(connection, DIAL_SECURING, TIMEOUT);
	return true;
}

static bool await_handshake(struct connection *connection) {
	struct endpoint *server = &connection->server;
	struct reader got;
	const bool has_moved = endpoint_read(server, 4096, &got);
	const char *fault = server->tls_failure        ? server->tls_failure
	                    : server->has_ended        ? "it hung up"
	                    : got.left > 0             ? "it spoke before it was asked"
	                    : is_timed_out(connection) ? "it gave no answer"
	                                               : NULL;
	if (fault)
		return fail(connection, verdict_of(REASON_UPSTREAM_TLS, "%s", fault));
	return openssl.SSL_is_init_finished(server->tls) ? mark_open(connection) : has_moved;
}

static bool advance_once(struct connection *connection) {
	switch (connection->dial.state) {
	case DIAL_RESOLVING:
		return await_addresses(connection);
	case DIAL_CONNECTING:
		return await_connection(connection);
	case DIAL_TUNNELING:
		return await_tunnel(connection);
	case DIAL_SECURING:
		return await_handshake(connection);
	case DIAL_OPEN:
		return connection->client.tls && !connection->server.tls && start_tls(connection);
	default:
		return false;
	}
}

/* Loops so that callers never see DIAL_OPEN while the upstream TLS handshake has yet to start. */
bool dial_advance(struct connection *connection) {
	bool has_moved = false;
	while (advance_once(connection))
		has_moved = true;
	return has_moved;
}

void dial_reset(struct connection *connection, bool is_abrupt) {
	endpoint_close(&connection->server, is_abrupt);
	http_free(&connection->dial.proxy_reply);
	if (connection->dial.name)
		connection->dial.name->holders--;
	connection->dial = (struct dial){ 0 };
	connection->deadline = 0;
}
