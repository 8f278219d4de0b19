/* rules.h: whether a connection, an address or an HTTP request is allowed, and in what form.
 * Runs in: the gateway, on hostile input. It does no I/O. */
#pragma once

#include "net/gateway/http/head.h"
#include "spec/egress_log.h"
#include "spec/network.h"

/* What the options say of one connection. */
struct terms {
	const struct network *network;
	struct destination place;
	bool is_narrowed; /* by --allow-http */
	bool is_brokered; /* a secret works there */
};

/* False if `place` is not granted. */
must_check bool judge_connection(const struct network *network, const struct destination *place,
                                 struct terms *terms);
/* Records an attempt over IPPROTO_TCP or IPPROTO_UDP that no grant covers. */
void judge_record_ungranted(struct egress_log *egress, int protocol,
                            const struct destination *place);
/* Of an address to dial. The caller chose it, or else a resolver did. */
struct verdict judge_address(const struct terms *terms, const struct address *address,
                             bool is_chosen);
/* Whether the gateway must read all that passes, and so ends TLS. */
bool judge_must_read(const struct terms *terms);
/* Of the name in a TLS hello or a Host field. */
struct verdict judge_name(const struct terms *terms, const struct destination *claimed);
/* Rewrites `request` as it is to be sent. */
struct verdict judge_request(const struct terms *terms, struct head *request);
