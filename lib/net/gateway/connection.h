/* connection.h: one TCP connection of the program's, and the one that the gateway makes for it.
 * Runs in: the gateway. Any event runs the same pump, until nothing more moves. A side is read only
 * when the other has nothing queued, which is what bounds memory. */
#pragma once

#include "net/gateway/endpoint.h"
#include "net/gateway/gateway.h"
#include "net/gateway/http/frames.h"
#include "net/gateway/http/http.h"
#include "net/gateway/http/rules.h"

enum { CONNECTIONS_MAX = 256 };

enum mode {
	MODE_SNIFFING, /* the client's protocol is not known yet */
	MODE_RAW,
	MODE_HTTP,
	MODE_FRAMES,  /* raw, but for the scrubbing of a WebSocket */
	MODE_CLOSING, /* the client is being told why it has failed */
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
	struct address addresses[NAME_ADDRESSES_MAX]; /* those that passed the check */
	size_t count, next;
	struct http_reader proxy_reply;
};

enum request_state {
	REQUEST_AWAITED,
	REQUEST_HELD,    /* allowed, and waiting for the server */
	REQUEST_ORDERED, /* and then for its secrets */
	REQUEST_SENDING,
	REQUEST_SENT,
};

struct exchange {
	enum request_state state;
	struct http_reader request, response;
	struct scrubber scrubber;
	bool awaits_response;
	bool is_answering; /* the client has part of a response */
	bool redials;      /* the server's connection is not used again */
};

struct connection {
	LIST_ENTRY(connection) link;
	struct gateway *gateway;
	struct terms terms;
	struct destination peer; /* whom the server must prove to be, if the gateway ends TLS */
	enum mode mode;
	struct endpoint client, server;
	struct evbuffer *inbox; /* from the client, and not dealt with yet */
	struct buffer early;    /* its start, if that went on while the protocol was not known */
	struct lane lane;
	bool is_recorded;
	struct event *timer;
	int64_t give_up; /* of a step of dialling, or of closing; or 0 */
	struct dial dial;
	struct exchange exchange;
	struct frames frames;
};

/* connection.c. The first takes `fd` over. */
void connection_open(struct gateway *gateway, int fd, const struct destination *place);
void connection_rouse_all(struct gateway *gateway);
/* At the end: closes the rest, and notes where bytes of the program's were not delivered. */
void connection_abandon_all(struct gateway *gateway);
void connection_pump(int fd, short what, void *context);
/* Records why, tells an HTTP client, and ends it. */
void connection_fail(struct connection *connection, struct verdict verdict);
/* Counts it in the ledger as allowed, once. False if there is no room. */
must_check bool connection_enrol(struct connection *connection);

/* dial.c: reaches the server, under TLS if the client speaks that to the gateway.
 * dial_advance returns whether anything happened. */
void dial_start(struct connection *connection);
bool dial_advance(struct connection *connection);
/* Hangs up, so that it can be started again. */
void dial_reset(struct connection *connection, bool is_abrupt);

/* exchange.c: HTTP, one request and its response at a time. */
void exchange_start(struct connection *connection);
/* Leaves in `in` what has to wait. */
void exchange_from_client(struct connection *connection, struct reader *in);
/* Leaves in `in` only what follows an upgrade. */
void exchange_from_server(struct connection *connection, struct reader *in);
void exchange_server_ended(struct connection *connection);
/* Writes a response of the gateway's own. */
void exchange_explain(struct connection *connection, const struct verdict *verdict);
void exchange_free(struct exchange *exchange);
