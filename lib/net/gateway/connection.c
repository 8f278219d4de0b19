#include "net/gateway/connection.h"

#include <sys/param.h>

#include "base/clock.h"
#include "net/gateway/sniff.h"

/* How long to wait before closing a failed connection. close(2) with unread input sends a reset,
 * which could make the client lose the error response. */
#define LINGER (2 * SECOND)
enum { ROUNDS_PER_TURN = 16, READ_BUDGET = 2 << 20, READ_MIN = 16384 };

bool connection_log_allowed(struct connection *connection) {
	struct gateway *gateway = connection->gateway;
	if (!connection->lane.record)
		throttle_join(&gateway->throttle,
		              egress_log_allow(gateway->egress, &connection->terms.place),
		              &connection->lane);
	connection->is_recorded |= connection->lane.record != NULL;
	return connection->lane.record != NULL;
}

static void record(struct connection *connection, const struct verdict *verdict) {
	if (verdict->reason < REASON_FIRST_FAILURE)
		egress_log_refuse(connection->gateway->egress, TRANSPORT_TCP, &connection->terms.place,
		                  verdict);
	else if (!connection_log_allowed(connection))
		connection->gateway->egress->omitted++;
	else if (!connection->lane.record->verdict.reason)
		connection->lane.record->verdict = *verdict;
	connection->is_recorded = true;
}

void connection_fail(struct connection *connection, struct verdict verdict) {
	const bool can_explain = connection->mode == MODE_HTTP && !connection->exchange.is_answering;
	record(connection, &verdict);
	dial_reset(connection, true);
	connection->mode = can_explain ? MODE_CLOSING : MODE_DEAD;
	connection->deadline = clock_now() + LINGER;
	if (can_explain) {
		exchange_explain(connection, &verdict);
		endpoint_end(&connection->client);
	}
}

static struct reader inbox_of(const struct connection *connection) {
	return (struct reader){ evbuffer_pullup(connection->inbox, -1),
		                    evbuffer_get_length(connection->inbox) };
}

static bool is_web_port(const struct connection *connection) {
	const uint16_t port = connection->terms.place.port;
	return port == PORT_HTTP || port == PORT_HTTPS;
}

static void terminate_tls(struct connection *connection, struct reader *hello, bool is_named) {
	connection->peer = connection->terms.place;
	if (!is_named && connection->peer.address.family)
		*connection->peer.name = '\0';
	connection->client.tls = tls_accept(&connection->gateway->tls, &connection->terms.place);
	if (!connection->client.tls) {
		connection_fail(connection, verdict_of(REASON_CLIENT_TLS, "%s", openssl_reason()));
		return;
	}
	tls_feed(connection->client.tls, *hello);
	*hello = (struct reader){ 0 };
	exchange_start(connection);
}

static void take_hello(struct connection *connection, struct reader *hello,
                       const struct destination *claimed) {
	const struct terms *terms = &connection->terms;
	const bool is_named = *claimed->name || claimed->address.family;
	struct verdict verdict = is_named ? rules_check_name(terms, claimed) : VERDICT_NONE;
	if (!is_named && is_web_port(connection) && !rules_must_read(terms))
		verdict = verdict_of(REASON_BAD_REQUEST, "a TLS hello with no server name");
	if (terms->is_forwarded)
		verdict = verdict_of(REASON_BAD_REQUEST, "TLS on port 80, which goes through http_proxy");
	if (verdict.reason)
		connection_fail(connection, verdict);
	else if (rules_must_read(terms))
		terminate_tls(connection, hello, *claimed->name != '\0');
	else
		connection->mode = MODE_RAW;
}

/* Forwards the bytes of `first` that have not been sent to the server yet, and adds them to
 * `early`. */
static void forward_early(struct connection *connection, struct reader first) {
	if (reader_take(&first, connection->early.size, NULL)) {
		endpoint_write(&connection->server, first.next, first.left);
		buffer_add(&connection->early, first.next, first.left);
	}
}

/* Chooses the connection's mode from the client's first bytes. An incomplete first line is
 * forwarded at once, because the server of another protocol may be waiting for it. */
static void detect_protocol(struct connection *connection, struct reader *first) {
	struct destination claimed;
	const enum sniffed found = sniff(*first, is_web_port(connection), &claimed);
	if (found == SNIFF_PART_OF_HELLO || first->left == 0)
		return;
	if (found == SNIFF_HELLO) {
		take_hello(connection, first, &claimed);
	} else if (found == SNIFF_BAD_HELLO) {
		connection_fail(connection, verdict_of(REASON_BAD_REQUEST, "a malformed TLS hello"));
	} else if (found == SNIFF_HTTP || connection->terms.is_narrowed ||
	           connection->terms.is_forwarded) {
		exchange_start(connection);
	} else if (found == SNIFF_UNDECIDED) {
		if (connection->dial.state == DIAL_OPEN)
			forward_early(connection, *first);
	} else if (reader_take(first, connection->early.size, NULL)) {
		buffer_free(&connection->early);
		connection->mode = MODE_RAW;
	}
}

/* Handles the client's bytes, and leaves in `in` those that cannot be handled yet. */
static void take_from_client(struct connection *connection, struct reader *in) {
	if (connection->mode == MODE_SNIFFING)
		detect_protocol(connection, in);
	if (connection->mode == MODE_HTTP)
		exchange_from_client(connection, in);
	const bool is_raw = connection->mode == MODE_RAW || connection->mode == MODE_FRAMES;
	if (is_raw && connection->dial.state == DIAL_OPEN)
		endpoint_write(&connection->server, in->next, in->left);
	if (connection->mode >= MODE_CLOSING || (is_raw && connection->dial.state == DIAL_OPEN))
		*in = (struct reader){ 0 };
}

/* The size of one read. All connections share READ_BUDGET, since each may queue what it reads. */
static size_t read_size(const struct connection *connection) {
	return MIN(MAX(READ_BUDGET / connection->gateway->throttle.sharers, READ_MIN),
	           ENDPOINT_READ_MAX);
}

/* How many bytes splice(2) may forward without inspection. `message` is the HTTP parser for the
 * side that sends them. */
static size_t splice_size(const struct connection *connection, const struct http_reader *message) {
	if (connection->dial.state != DIAL_OPEN || connection->client.tls)
		return 0;
	if (connection->mode == MODE_HTTP && !connection->terms.is_brokered)
		return MIN(http_can_pass(message), read_size(connection));
	return connection->mode == MODE_RAW ? read_size(connection) : 0;
}

static bool splice_between(struct connection *connection, struct endpoint *from,
                           struct endpoint *to, struct http_reader *message) {
	const bool had_ended = from->has_ended;
	const size_t size =
		endpoint_splice(from, to, splice_size(connection, message), connection->gateway->pipe);
	if (connection->mode == MODE_HTTP)
		http_pass(message, size);
	return size > 0 || from->has_ended != had_ended;
}

static bool process_inbox(struct connection *connection) {
	const enum mode mode = connection->mode;
	const enum request_state state = connection->exchange.state;
	const size_t size = evbuffer_get_length(connection->inbox);
	struct reader in = inbox_of(connection);
	take_from_client(connection, &in);
	evbuffer_drain(connection->inbox, size - in.left);
	return in.left < size || mode != connection->mode || state != connection->exchange.state;
}

static bool move_outward(struct connection *connection) {
	struct endpoint *client = &connection->client;
	struct reader got;
	if (!endpoint_is_flushed(&connection->server))
		return false;
	if (process_inbox(connection))
		return true;
	const size_t waiting = evbuffer_get_length(connection->inbox);
	if (waiting >= (connection->mode == MODE_SNIFFING ? SNIFF_MAX : 1))
		return false;
	if (splice_size(connection, &connection->exchange.request) > 0)
		return splice_between(connection, client, &connection->server,
		                      &connection->exchange.request);
	if (!endpoint_read(client, read_size(connection), &got))
		return false;
	if (waiting == 0)
		take_from_client(connection, &got);
	if (got.left > 0 && evbuffer_add(connection->inbox, got.next, got.left) < 0)
		connection->mode = MODE_DEAD;
	if (client->tls_failure && connection->mode < MODE_CLOSING)
		connection_fail(connection, verdict_of(REASON_CLIENT_TLS, "%s", client->tls_failure));
	return true;
}

static void take_from_server(struct connection *connection, struct reader in) {
	auto_buffer struct buffer scrubbed = { 0 };
	if (connection->mode == MODE_HTTP)
		exchange_from_server(connection, &in);
	if (connection->mode == MODE_SNIFFING || connection->mode == MODE_RAW)
		endpoint_write(&connection->client, in.next, in.left);
	else if (connection->mode == MODE_FRAMES && frames_add(&connection->frames, in, &scrubbed))
		endpoint_write(&connection->client, scrubbed.data, scrubbed.size);
	else if (connection->mode == MODE_FRAMES)
		connection_fail(connection, verdict_of(REASON_BAD_RESPONSE, "an odd WebSocket frame"));
}

static bool move_inward(struct connection *connection) {
	struct endpoint *server = &connection->server;
	struct reader got;
	if (connection->dial.state != DIAL_OPEN || connection->client.is_broken ||
	    !endpoint_is_flushed(&connection->client))
		return false;
	if (splice_size(connection, &connection->exchange.response) > 0)
		return splice_between(connection, server, &connection->client,
		                      &connection->exchange.response);
	if (!endpoint_read(server, read_size(connection), &got))
		return false;
	take_from_server(connection, got);
	if (server->has_ended && connection->mode == MODE_HTTP)
		exchange_server_ended(connection);
	return true;
}

/* Whether the client has finished sending, and none of its bytes are waiting to be handled. */
static bool is_client_done(const struct connection *connection) {
	const enum request_state state = connection->exchange.state;
	const size_t waiting = evbuffer_get_length(connection->inbox);
	/* Pipelined requests would wait for a response that a broken client cannot receive. */
	if (connection->client.is_broken && connection->mode == MODE_HTTP && state == REQUEST_SENT)
		return true;
	if (!connection->client.has_ended)
		return false;
	if (connection->mode == MODE_SNIFFING)
		return waiting == 0 || connection->dial.state == DIAL_IDLE ||
		       connection->dial.state == DIAL_OPEN;
	return connection->mode >= MODE_CLOSING ||
	       (waiting == 0 && state != REQUEST_HELD && state != REQUEST_AWAITS_SECRETS);
}

/* Passes a half-close on to the other side. As in TCP, each direction ends separately, but a reset
 * ends both. */
static void propagate_eof(struct connection *connection) {
	struct endpoint *client = &connection->client, *server = &connection->server;
	if (is_client_done(connection) && connection->dial.state == DIAL_OPEN && !client->was_reset)
		endpoint_end(server);
	if ((server->has_ended && !server->was_reset) ||
	    (is_client_done(connection) && connection->dial.state == DIAL_IDLE))
		endpoint_end(client);
}

static bool is_delivered(const struct connection *connection) {
	return connection->server.is_broken ||
	       (is_client_done(connection) && endpoint_is_flushed(&connection->server));
}

static bool is_over(const struct connection *connection) {
	const struct endpoint *client = &connection->client, *server = &connection->server;
	if (connection->mode == MODE_DEAD ||
	    (connection->mode == MODE_CLOSING && clock_now() >= connection->deadline))
		return true;
	return is_delivered(connection) &&
	       (connection->gateway->is_stopping || client->is_broken || client->is_shut ||
	        (server->was_reset && endpoint_is_flushed(client)));
}

static bool advance(struct connection *connection) {
	if (connection->gateway->throttle.left == 0 && connection->mode < MODE_CLOSING &&
	    endpoint_is_flushed(&connection->client)) {
		connection->mode = MODE_DEAD;
		event_active(connection->gateway->rouse, 0, 0);
	}
	if (connection->mode == MODE_DEAD)
		return false;
	bool has_moved = dial_advance(connection);
	/* An HTTP connection fails only once its request is read, so that the response can give the
	 * cause. */
	if (connection->dial.state == DIAL_FAILED && connection->mode != MODE_HTTP)
		connection_fail(connection, connection->dial.failure);
	has_moved |= move_outward(connection);
	has_moved |= move_inward(connection);
	if (connection->release_at != 0 && clock_now() >= connection->release_at)
		exchange_release_doubtful(connection);
	propagate_eof(connection);
	has_moved |= endpoint_flush(&connection->server);
	has_moved |= endpoint_flush(&connection->client);
	return has_moved;
}

static void close_connection(struct connection *connection) {
	struct gateway *gateway = connection->gateway;
	const bool is_dead = connection->mode == MODE_DEAD;
	const bool server_was_reset = connection->server.was_reset;
	/* Log the connection even if nothing was dialled: its host name may have reached the
	 * resolver. */
	if (!connection->is_recorded && !connection_log_allowed(connection))
		gateway->egress->omitted++;
	dial_reset(connection, is_dead || connection->client.was_reset);
	endpoint_close(&connection->client, is_dead || server_was_reset);
	exchange_free(&connection->exchange);
	frames_free(&connection->frames);
	buffer_free(&connection->early);
	evbuffer_free(connection->inbox);
	event_free(connection->timer);
	LIST_REMOVE(connection, link);
	free(connection);
	if (--gateway->throttle.sharers == 0 && gateway->is_stopping)
		event_base_loopbreak(gateway->events);
}

void connection_pump(int fd, short what, void *context) {
	struct connection *connection = context;
	int rounds = 0;
	(void)fd, (void)what;
	connection->lane.wake_at = 0;
	while (rounds < ROUNDS_PER_TURN && advance(connection))
		rounds++;
	if (is_over(connection)) {
		close_connection(connection);
		return;
	}
	int64_t wake_at = rounds == ROUNDS_PER_TURN ? 1 : connection->lane.wake_at;
	if (wake_at == 0 || (connection->deadline != 0 && connection->deadline < wake_at))
		wake_at = connection->deadline;
	if (wake_at == 0 || (connection->release_at != 0 && connection->release_at < wake_at))
		wake_at = connection->release_at;
	const struct timeval wait = clock_interval_until(wake_at);
	if (wake_at != 0)
		event_add(connection->timer, &wait);
}

/* Frees a slot by closing the oldest connection whose client has finished sending and whose bytes
 * are all delivered. Such a client may have exited, and its server may never answer. */
static bool make_room(struct gateway *gateway) {
	struct connection *connection, *oldest = NULL;
	LIST_FOREACH(connection, &gateway->connections, link)
		if (connection->client.has_ended && is_delivered(connection))
			oldest = connection;
	if (oldest) {
		oldest->mode = MODE_DEAD;
		close_connection(oldest);
	}
	return oldest != NULL;
}

static bool admit(struct gateway *gateway, const struct destination *place, struct terms *terms) {
	struct verdict verdict = VERDICT_NONE;
	if (!rules_check_connection(&gateway->spec->network, place, terms)) {
		rules_record_ungranted(gateway->egress, IPPROTO_TCP, place);
		return false;
	}
	if (gateway->throttle.left == 0)
		verdict.reason = REASON_NET_MAX;
	else if (gateway->throttle.sharers == CONNECTIONS_MAX && !make_room(gateway))
		verdict = verdict_of(REASON_TOO_MANY, "%d connections at once", CONNECTIONS_MAX);
	if (verdict.reason)
		egress_log_refuse(gateway->egress, TRANSPORT_TCP, place, &verdict);
	return !verdict.reason;
}

void connection_open(struct gateway *gateway, int fd, const struct destination *place) {
	struct connection *connection = xrealloc(NULL, 1, sizeof *connection);
	*connection = (struct connection){
		.gateway = gateway,
		.server = ENDPOINT_INIT,
		.inbox = xcheck(evbuffer_new()),
		.timer = xcheck(evtimer_new(gateway->events, connection_pump, connection)),
		.frames.scrubber.forms = &gateway->vault.forms,
	};
	const struct terms *terms = &connection->terms;
	const bool is_admitted = admit(gateway, place, &connection->terms);
	endpoint_open(&connection->client, fd, gateway->events, connection_pump, connection);
	LIST_INSERT_HEAD(&gateway->connections, connection, link);
	gateway->throttle.sharers++;
	if (!is_admitted) {
		connection->is_recorded = true;
		connection->mode = MODE_DEAD;
		close_connection(connection);
		return;
	}
	/* A grant by address covers any protocol, so there is no name to check. */
	if (place->address.family && !rules_must_read(terms))
		connection->mode = MODE_RAW;
	if (!terms->is_narrowed)
		dial_start(connection); /* Connect now: in some protocols the server speaks first. */
	event_active(connection->timer, 0, 0);
}

void connection_rouse_all(struct gateway *gateway) {
	struct connection *connection;
	LIST_FOREACH(connection, &gateway->connections, link)
		event_active(connection->timer, 0, 0);
}

void connection_reenter_all(struct gateway *gateway) {
	_Static_assert((int)CONNECTIONS_MAX < (int)EGRESS_LOG_MAX, "an emptied log has room for all");
	struct connection *connection;
	LIST_FOREACH(connection, &gateway->connections, link)
		if (connection->lane.record)
			connection->lane.record = egress_log_enter(gateway->egress, &connection->terms.place);
}

static bool has_undelivered(const struct connection *connection) {
	const enum request_state state = connection->exchange.state;
	const ssize_t unread = recv(connection->client.fd, &(char){ 0 }, 1, MSG_PEEK);
	return connection->mode < MODE_CLOSING &&
	       (unread > 0 || !endpoint_is_flushed(&connection->server) || state == REQUEST_HELD ||
	        state == REQUEST_AWAITS_SECRETS ||
	        evbuffer_get_length(connection->inbox) > connection->early.size);
}

void connection_abandon_all(struct gateway *gateway) {
	for (struct connection *connection = LIST_FIRST(&gateway->connections), *next; connection;
	     connection = next) {
		next = LIST_NEXT(connection, link);
		if (has_undelivered(connection))
			connection_fail(connection, (struct verdict){ REASON_UNDELIVERED, "" });
		connection->mode = MODE_DEAD;
		close_connection(connection);
	}
}
