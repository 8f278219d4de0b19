/* rules.h: whether a connection, an address or an HTTP request is allowed, and in what form.
 * Runs in: the gateway, on hostile input. It does no I/O. */
#pragma once

#include "net/gateway/http/head.h"
#include "spec/egress_log.h"
#include "spec/network.h"

/* The network policy as it applies to one connection. */
struct terms {
	const struct network *network;
	struct destination place;
	bool is_narrowed;  /* --allow-http limits which requests are allowed */
	bool is_brokered;  /* a secret may be sent to this destination */
	bool is_forwarded; /* each request goes to the caller's http_proxy */
};

/* False if `place` is not granted. */
must_check bool rules_check_connection(const struct network *network,
                                       const struct destination *place, struct terms *terms);
/* Records an attempt over IPPROTO_TCP or IPPROTO_UDP that no grant covers. */
void rules_record_ungranted(struct egress_log *egress, int protocol,
                            const struct destination *place);
/* Checks an address that the gateway is about to connect to. `is_chosen` means that the caller
 * configured it, as opposed to DNS returning it. */
struct verdict rules_check_address(const struct terms *terms, const struct address *address,
                                   bool is_chosen);
/* Whether the gateway must inspect all of the traffic, and therefore terminates TLS. */
bool rules_must_read(const struct terms *terms);
/* Checks that the name in a TLS ClientHello or a Host field is the connection's destination. */
struct verdict rules_check_name(const struct terms *terms, const struct destination *claimed);
/* Checks `request`, and rewrites it into the form that is sent to the server. */
struct verdict rules_check_request(const struct terms *terms, struct head *request);
