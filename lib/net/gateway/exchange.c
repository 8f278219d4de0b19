#include <string.h>

#include "base/text/text.h"
#include "net/egress_hint.h"
#include "net/gateway/connection.h"

enum { SWITCHING_PROTOCOLS = 101, NO_CONTENT = 204, NOT_MODIFIED = 304, UNAUTHORIZED = 401 };
#define DOUBT_PATIENCE SECOND

void exchange_start(struct connection *connection) {
	struct exchange *exchange = &connection->exchange;
	connection->mode = MODE_HTTP;
	exchange->state = REQUEST_AWAITED;
	exchange->redials = false;
	exchange->scrubber.forms = &connection->gateway->vault.forms;
	lenient_free(&exchange->lenient);
	http_start(&exchange->request, HTTP_REQUEST);
	http_start(&exchange->response, HTTP_RESPONSE);
}

static void move_on_if_done(struct connection *connection) {
	const struct exchange *exchange = &connection->exchange;
	if (exchange->state != REQUEST_SENT || exchange->awaits_response)
		return;
	if (exchange->redials)
		dial_reset(connection, false);
	exchange_start(connection);
}

/* Makes a request with a body the last one on its upstream connection, if the gateway inspects that
 * connection. A server that leaves the body unread would parse it as the start of another request.
 * The gateway never checked that request, and it could carry the next request's secret to another
 * site. */
static void isolate_body(struct connection *connection) {
	struct head *request = &connection->exchange.request.head;
	if (request->has_body || connection->exchange.is_opaque)
		head_remove(request, "Upgrade");
	if (!request->has_body || !rules_must_read(&connection->terms))
		return;
	connection->exchange.redials =
		request->minor > 0 && !head_lists(request, "Connection", "close");
	head_set(request, "Connection", "close");
}

static void hold_request(struct connection *connection) {
	struct head *request = &connection->exchange.request.head;
	struct verdict verdict = rules_check_request(&connection->terms, request);
	const char *exposed =
		connection->client.tls
			? NULL
			: vault_find_stand_in(&connection->gateway->vault, &connection->terms.place, request);
	if (!verdict.reason && exposed)
		verdict = verdict_of(REASON_CLEAR_TEXT, "%s", exposed);
	if (verdict.reason) {
		connection_fail(connection, verdict);
		return;
	}
	isolate_body(connection);
	connection->exchange.state = REQUEST_HELD;
	if (connection->dial.state == DIAL_IDLE)
		dial_start(connection);
}

static void address_to_proxy(const struct terms *terms, struct head *request) {
	const char *login = terms->network->http_proxy.login, *path = buffer_text(&request->target);
	auto_free char *host = host_with_port(host_label(&terms->place).text, terms->place.port);
	auto_free char *url = xasprintf("http://%s%s", host, *path == '/' ? path : "");
	auto_free char *authorization = xasprintf("Basic %s", login ?: "");
	buffer_cut(&request->target, 0);
	buffer_add_text(&request->target, url);
	head_remove(request, "Proxy-Authorization");
	if (login)
		head_set(request, "Proxy-Authorization", authorization);
}

static void send_head(struct connection *connection) {
	auto_buffer struct buffer head = { 0 };
	if (connection->terms.is_forwarded)
		address_to_proxy(&connection->terms, &connection->exchange.request.head);
	head_write(&connection->exchange.request.head, &head);
	const char *early = buffer_text(&connection->early);
	early += strspn(early, "\r\n");
	if (!text_starts_with(head.data, early)) {
		connection_fail(connection, verdict_of(REASON_BAD_REQUEST, "an odd first line"));
		return;
	}
	endpoint_write(&connection->server, head.data + strlen(early), head.size - strlen(early));
	buffer_free(&connection->early);
	connection->exchange.state = REQUEST_SENDING;
	connection->exchange.awaits_response = !connection->exchange.is_opaque;
}

/* Sends a held request once the upstream connection is open. Secrets are fetched and substituted
 * only after the server's certificate has been verified. */
static void release_request(struct connection *connection) {
	struct exchange *exchange = &connection->exchange;
	struct vault *vault = &connection->gateway->vault;
	const struct destination *place = &connection->terms.place;
	struct verdict failure;
	if (connection->dial.state == DIAL_FAILED)
		connection_fail(connection, connection->dial.failure);
	if (connection->dial.state != DIAL_OPEN || !connection->client.tls != !connection->server.tls)
		return;
	if (connection->server.tls && exchange->state == REQUEST_HELD)
		vault_fetch(vault, place, &exchange->request.head, gateway_now());
	exchange->state = REQUEST_AWAITS_SECRETS;
	const enum substitution outcome = connection->server.tls
	                                      ? vault_substitute(vault, place, &exchange->request.head,
	                                                         &exchange->secrets_sent, &failure)
	                                      : SUBSTITUTION_DONE;
	if (outcome == SUBSTITUTION_FAILED)
		connection_fail(connection, failure);
	else if (outcome == SUBSTITUTION_DONE)
		send_head(connection);
}

/* Returns whether there may be more to do. */
static bool read_request(struct connection *connection, struct reader *in) {
	struct http_reader *request = &connection->exchange.request;
	auto_buffer struct buffer piece = { 0 }, framed = { 0 };
	const struct terms *terms = &connection->terms;
	const bool is_strict = terms->is_narrowed || (terms->is_brokered && !terms->is_forwarded);
	const enum http_event event =
		is_strict ? http_read(request, in, &piece)
				  : lenient_read(&connection->exchange.lenient, request, in, &piece);
	if (event == HTTP_IS_BAD) {
		connection_fail(connection, verdict_of(REASON_BAD_REQUEST, "%s", request->fault));
		return false;
	}
	const struct buffer *out = http_frame(request, event, &piece, &framed);
	endpoint_write(&connection->server, out->data, out->size);
	if (event == HTTP_HAS_HEAD) {
		hold_request(connection);
	} else if (event == HTTP_HAS_ENDED) {
		connection->exchange.state = REQUEST_SENT;
		move_on_if_done(connection);
	}
	return event != HTTP_NEEDS_MORE;
}

void exchange_from_client(struct connection *connection, struct reader *in) {
	const struct exchange *exchange = &connection->exchange;
	do {
		if (exchange->state == REQUEST_HELD || exchange->state == REQUEST_AWAITS_SECRETS)
			release_request(connection);
	} while (connection->mode == MODE_HTTP &&
	         (exchange->state == REQUEST_AWAITED || exchange->state == REQUEST_SENDING) &&
	         read_request(connection, in) && connection->mode == MODE_HTTP);
}

/* Some servers put a character set there. */
static bool is_encoded(const struct head *response) {
	static const char *const plain[] = { "", "identity", "none", "utf-8", "utf8", "binary" };
	const char *coding = head_get(response, "Content-Encoding") ?: "";
	for (size_t i = 0; i < COUNT_OF(plain); i++)
		if (strcasecmp(coding, plain[i]) == 0)
			return head_count(response, "Content-Encoding") > 1;
	return true;
}

/* After isolate_body has told the server to close, decides whether the client can keep its own
 * connection, and sets the response's Connection field to match. */
static void decide_keep_alive(struct exchange *exchange) {
	struct head *response = &exchange->response.head;
	if (!exchange->redials || response->status < 200)
		return;
	exchange->redials = exchange->state == REQUEST_SENT && response->minor > 0 &&
	                    !http_ends_at_close(&exchange->response);
	head_set(response, "Connection", exchange->redials ? "keep-alive" : "close");
}

/* Returns why the response cannot be passed on, or NULL. */
static const char *pass_head(struct connection *connection) {
	struct exchange *exchange = &connection->exchange;
	const struct head *request = &exchange->request.head, *response = &exchange->response.head;
	const bool is_brokered = connection->terms.is_brokered;
	auto_buffer struct buffer head = { 0 };
	if (response->status == UNAUTHORIZED)
		vault_reject(&connection->gateway->vault, &connection->terms.place, exchange->secrets_sent);
	if (text_equal(request->method, "HEAD") || response->status < 200 ||
	    response->status == NO_CONTENT || response->status == NOT_MODIFIED)
		http_skip_body(&exchange->response);
	else if (is_brokered && is_encoded(response))
		return "it is compressed, so a secret in it could not be scrubbed";
	if (response->status == SWITCHING_PROTOCOLS && !head_get(request, "Upgrade"))
		return "an upgrade that was not asked for";
	decide_keep_alive(exchange);
	head_write(response, &head);
	if (is_brokered)
		scrub_whole(exchange->scrubber.forms, head.data, head.size);
	if (rules_must_read(&connection->terms))
		endpoint_write(&connection->client, head.data, head.size);
	exchange->is_answering = true;
	return NULL;
}

static void pass_body(struct connection *connection, const struct buffer *piece,
                      enum http_event event) {
	struct exchange *exchange = &connection->exchange;
	auto_buffer struct buffer scrubbed = { 0 }, framed = { 0 };
	if (!rules_must_read(&connection->terms))
		return;
	if (connection->terms.is_brokered) {
		scrub_add(&exchange->scrubber, piece->data, piece->size, &scrubbed);
		if (event == HTTP_HAS_ENDED)
			scrub_finish(&exchange->scrubber, &scrubbed);
		piece = &scrubbed;
		connection->release_at =
			scrub_is_doubtful(&exchange->scrubber) ? clock_now() + DOUBT_PATIENCE : 0;
	}
	const struct buffer *out = http_frame(&exchange->response, event, piece, &framed);
	endpoint_write(&connection->client, out->data, out->size);
}

void exchange_release_doubtful(struct connection *connection) {
	struct exchange *exchange = &connection->exchange;
	auto_buffer struct buffer piece = { 0 }, framed = { 0 };
	connection->release_at = 0;
	if (connection->mode != MODE_HTTP || connection->server.has_ended)
		return;
	scrub_release_doubtful(&exchange->scrubber, &piece);
	const struct buffer *out = http_frame(&exchange->response, HTTP_NEEDS_MORE, &piece, &framed);
	endpoint_write(&connection->client, out->data, out->size);
}

static void end_response(struct connection *connection) {
	struct exchange *exchange = &connection->exchange;
	const unsigned status = exchange->response.head.status;
	exchange->is_answering = false;
	if (status == SWITCHING_PROTOCOLS) {
		connection->mode = connection->terms.is_brokered ? MODE_FRAMES : MODE_RAW;
	} else if (status < 200) {
		http_start(&exchange->response, HTTP_RESPONSE);
	} else {
		exchange->awaits_response = false;
		move_on_if_done(connection);
	}
}

/* Returns why the response cannot be passed on, or NULL. */
static const char *read_responses(struct connection *connection, struct reader *in) {
	struct exchange *exchange = &connection->exchange;
	enum http_event event = HTTP_HAS_HEAD;
	while (connection->mode == MODE_HTTP && exchange->awaits_response && event != HTTP_NEEDS_MORE) {
		auto_buffer struct buffer piece = { 0 };
		event = http_read(&exchange->response, in, &piece);
		const char *fault =
			event == HTTP_HAS_HEAD ? pass_head(connection) : exchange->response.fault;
		if (fault)
			return fault;
		pass_body(connection, &piece, event);
		if (event == HTTP_HAS_ENDED)
			end_response(connection);
	}
	return NULL;
}

/* Under a plain grant the server's bytes pass as they are, and are parsed only to see an upgrade.
 */
static void watch_responses(struct connection *connection, struct reader *in) {
	struct exchange *exchange = &connection->exchange;
	endpoint_write(&connection->client, in->next, in->left);
	if (read_responses(connection, in)) {
		exchange->is_opaque = exchange->is_answering = true;
		exchange->awaits_response = false;
		http_start(&exchange->response, HTTP_RESPONSE);
		move_on_if_done(connection);
	}
	*in = (struct reader){ 0 };
}

void exchange_from_server(struct connection *connection, struct reader *in) {
	if (!rules_must_read(&connection->terms)) {
		watch_responses(connection, in);
		return;
	}
	const char *fault = read_responses(connection, in);
	if (fault)
		connection_fail(connection, verdict_of(REASON_BAD_RESPONSE, "%s", fault));
	/* Bytes that answer no request, such as a 408 response, mean that the server is closing. */
	if (connection->mode == MODE_HTTP && in->left > 0 && connection->dial.state == DIAL_OPEN)
		connection->server.has_ended = connection->server.is_broken = true;
}

/* Flushes the scrubber only if EOF is the body's proper end. If the response was truncated, the
 * bytes held back may be the start of a secret, so they are never sent. */
void exchange_server_ended(struct connection *connection) {
	const struct exchange *exchange = &connection->exchange;
	if (exchange->is_answering && http_ends_at_close(&exchange->response) &&
	    !connection->server.was_reset)
		pass_body(connection, &(struct buffer){ 0 }, HTTP_HAS_ENDED);
}

void exchange_explain(struct connection *connection, const struct verdict *verdict) {
	const struct attempt attempt =
		egress_log_describe(TRANSPORT_TCP, &connection->terms.place, verdict);
	auto_free char *hint = egress_hint(&attempt);
	auto_free char *body = xasprintf("agentrun: %s\n", hint ? hint : "");
	const char *status = verdict->reason >= REASON_FIRST_FAILURE ? "502 Bad Gateway"
	                     : verdict->reason == REASON_BAD_REQUEST ? "400 Bad Request"
	                                                             : "403 Forbidden";
	auto_free char *response =
		xasprintf("HTTP/1.1 %s\r\nContent-Type: text/plain\r\nContent-Length: %zu\r\n"
	              "Connection: close\r\n\r\n%s",
	              status, strlen(body), body);
	endpoint_write(&connection->client, response, strlen(response));
}

void exchange_free(struct exchange *exchange) {
	lenient_free(&exchange->lenient);
	http_free(&exchange->request);
	http_free(&exchange->response);
	scrub_free(&exchange->scrubber);
}
