/* names.h: the granted host names that the program has looked up, each with the placeholder address
 * that the program was given and with its real addresses.
 * Runs in: the gateway. A name goes to the host's resolver only when the program connects to a
 * granted port on it. A successful answer is used for 30 s. When the table is full, a new name
 * replaces the one that has been unused for longest, once its placeholder's TTL has passed. */
#pragma once

#include <event2/dns.h>

#include "net/gateway/rate.h"
#include "spec/egress_log.h"
#include "spec/network.h"

enum { NAMES_MAX = 1000, NAME_ADDRESSES_MAX = 8 };

struct name {
	char text[HOST_NAME_SIZE];
	struct names *names;
	uint16_t number; /* the low half of its placeholder address */
	int64_t used_at, resolved_at;
	size_t holders; /* the connections that point to it */
	bool is_resolving;
	bool is_pinned; /* the caller supplied the addresses, so private ones are allowed */
	struct address addresses[NAME_ADDRESSES_MAX];
	size_t count;
	struct verdict failure; /* why there are no addresses */
};

struct names {
	const struct network *network;
	struct evdns_base *resolver;
	struct event *on_answer; /* activated whenever a look-up finishes */
	struct name *known[NAMES_MAX];
	size_t count;
	struct rate queries;
	size_t tcp_queries; /* under way */
};

/* Reads the host's /etc/resolv.conf and /etc/hosts, so call it before confine_gateway. */
int names_start(struct names *names, struct event_base *events, struct error *err);
/* Finds or adds the name `text`. Returns NULL if NAMES_MAX names are in use; names_full is the
 * verdict for that. */
struct name *names_enter(struct names *names, const char *text, int64_t now);
struct verdict names_full(void);
struct address names_stand_in(const struct name *name);
/* The name whose placeholder address is `address`, or NULL. This counts as a use of the name. */
struct name *names_by_stand_in(struct names *names, const struct address *address, int64_t now);
/* Counts a query toward the limit on their rate. */
bool names_may_ask(struct names *names, int64_t now);
/* Starts a look-up, unless the name is pinned, has a recent answer or is being resolved. */
void names_resolve(struct name *name, int64_t now);
