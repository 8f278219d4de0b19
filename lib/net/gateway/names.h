/* names.h: the granted names that a program has looked up: the stand-in address that it was told,
 * and the real ones. Runs in: the gateway. A name reaches the resolver only when the program
 * connects to a granted port of it, and once it has an answer, that holds for the run. */
#pragma once

#include <event2/dns.h>

#include "spec/egress_log.h"
#include "spec/network.h"

enum { NAMES_MAX = 1000, NAME_ADDRESSES_MAX = 8 };

struct name {
	char text[HOST_NAME_SIZE];
	struct names *names;
	bool is_resolving;
	bool is_pinned; /* so the caller vouches for its addresses */
	struct address addresses[NAME_ADDRESSES_MAX];
	size_t count;
	struct verdict failure; /* why it has none */
};

struct names {
	const struct network *network;
	struct evdns_base *resolver;
	struct event *on_answer; /* made active */
	struct name *known[NAMES_MAX];
	size_t count;
	size_t queries;
};

/* Reads the host's resolv.conf and hosts, so it comes before the gateway is confined. */
int names_start(struct names *names, struct event_base *events, struct error *err);
/* Finds or adds it. NULL if there is no room. */
struct name *names_enter(struct names *names, const char *text);
struct address names_stand_in(const struct names *names, const struct name *name);
/* NULL if `address` stands in for none. */
struct name *names_by_stand_in(const struct names *names, const struct address *address);
/* Does nothing if it has its addresses, or is being resolved. */
void names_resolve(struct name *name);
