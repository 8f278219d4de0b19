/* connection.h: one TCP connection from the program, and the upstream connection that the gateway
 * opens for it.
 * Runs in: the gateway. Every event calls connection_pump, which moves bytes until none can move.
 * One side is read only when the other side's send queue is empty, which bounds memory use. */
#pragma once

#include "net/gateway/endpoint.h"
#include "net/gateway/gateway.h"
#include "net/gateway/http/frames.h"
#include "net/gateway/http/http.h"
#include "net/gateway/http/lenient.h"
#include "net/gateway/http/rules.h"

enum { CONNECTIONS_MAX = 256 };

enum mode {
	MODE_SNIFFING, /* the client's protocol is not known yet */
	MODE_RAW,
	MODE_HTTP,
	MODE_FRAMES,  /* as MODE_RAW, but the server's WebSocket frames are scrubbed */
	MODE_CLOSING, /* an error response is being sent to the client */
	MODE_DEAD,
};

enum dial_state {
	DIAL_IDLE,
	DIAL_RESOLVING,
	DIAL_CONNECTING,
	DIAL_TUNNELING, /* through the caller's proxy */
	DIAL_SECURING,
	DIAL_OPEN,
	DIAL_FAILED,
};

struct dial {
	enum dial_state state;
	struct verdict failure;
	bool is_proxied;
	struct name *name;
	struct address addresses[NAME_ADDRESSES_MAX]; /* those that rules_check_address allowed */
	size_t count, next;
	struct http_reader proxy_reply;
};

enum request_state {
	REQUEST_AWAITED,
	REQUEST_HELD,           /* allowed; waiting for the upstream connection */
	REQUEST_AWAITS_SECRETS, /* connected; waiting for --secret-cmd to produce its secrets */
	REQUEST_SENDING,
	REQUEST_SENT,
};

struct exchange {
	enum request_state state;
	struct http_reader request, response;
	struct lenient lenient; /* for the requests under a plain grant */
	struct scrubber scrubber;
	struct secrets_sent secrets_sent;
	bool awaits_response;
	bool is_answering; /* the client has part of a response */
	bool redials;      /* the next request needs a new upstream connection */
	bool is_opaque;    /* under a plain grant, a response could not be parsed, so none is */
};

struct connection {
	LIST_ENTRY(connection) link;
	struct gateway *gateway;
	struct terms terms;
	/* the identity that the server's certificate must match, if the gateway terminates TLS */
	struct destination peer;
	enum mode mode;
	struct endpoint client, server;
	struct evbuffer *inbox; /* bytes from the client that are not handled yet */
	/* the start of `inbox`, if it was forwarded before the protocol was known */
	struct buffer early;
	struct lane lane;
	bool is_recorded;
	struct event *timer;
	int64_t deadline; /* deadline of the current dial step or of MODE_CLOSING; 0 for none */
	int64_t
		release_at; /* when the scrubber stops holding back a doubtful byte or two; 0 for never */
	struct dial dial;
	struct exchange exchange;
	struct frames frames;
};

/* connection.c. connection_open takes ownership of `fd`. */
void connection_open(struct gateway *gateway, int fd, const struct destination *place);
void connection_rouse_all(struct gateway *gateway);
/* After the supervisor has emptied the log: gives the open connections entries for their bytes. */
void connection_reenter_all(struct gateway *gateway);
/* At shutdown: closes the remaining connections, and logs each one that still held undelivered
 * bytes from the program. */
void connection_abandon_all(struct gateway *gateway);
void connection_pump(int fd, short what, void *context);
/* Logs the verdict and ends the connection. An HTTP client gets an error response first, unless it
 * already has part of another response. */
void connection_fail(struct connection *connection, struct verdict verdict);
/* Counts the connection as allowed in the egress log; later calls do nothing. Returns false if the
 * log is full. */
must_check bool connection_log_allowed(struct connection *connection);

/* dial.c: connects to the server, with TLS if the gateway terminates the client's TLS. dial_advance
 * returns whether it made progress. */
void dial_start(struct connection *connection);
bool dial_advance(struct connection *connection);
/* Closes the upstream socket, with a reset if `is_abrupt`, so that dial_start can be called
 * again. */
void dial_reset(struct connection *connection, bool is_abrupt);

/* exchange.c: HTTP, one request and its response at a time. */
void exchange_start(struct connection *connection);
/* Handles the client's bytes, and leaves in `in` those that cannot be handled yet. */
void exchange_from_client(struct connection *connection, struct reader *in);
/* Handles the server's bytes. After a protocol upgrade, leaves the new protocol's bytes in `in`. */
void exchange_from_server(struct connection *connection, struct reader *in);
void exchange_server_ended(struct connection *connection);
/* Call it at connection->release_at. */
void exchange_release_doubtful(struct connection *connection);
/* Sends the client a 400, 403 or 502 response that explains `verdict`. */
void exchange_explain(struct connection *connection, const struct verdict *verdict);
void exchange_free(struct exchange *exchange);
