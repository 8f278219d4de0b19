#include "net/gateway/names.h"

#include <event2/event.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/text/text.h"
#include "net/dns.h"
#include "net/gateway/tcp_query.h"
#include "spec/layout.h"

#define ANSWER_LIFETIME (30 * SECOND) /* evdns_getaddrinfo does not give the TTL. */
enum { QUERY_BURST = 2000, QUERIES_PER_SECOND = 20 };
enum { NUMBERS = UINT16_MAX / NAMES_MAX * NAMES_MAX };

static void add_address(struct name *name, struct address address) {
	if (name->count < NAME_ADDRESSES_MAX)
		name->addresses[name->count++] = address;
}

/* Returns a blank entry, or NULL. Entry i has the numbers i + 1, i + 1 + NAMES_MAX and so on in
 * turn, so that an address which a program kept for too long does not lead to the next name. */
static struct name *make_room(struct names *names, int64_t now) {
	struct name *oldest = NULL;
	if (names->count < NAMES_MAX) {
		struct name *name = names->known[names->count++] = xcheck(calloc(1, sizeof *name));
		name->number = (uint16_t)names->count;
		return name;
	}
	for (size_t i = 0; i < names->count; i++) {
		struct name *name = names->known[i];
		if (!name->is_resolving && name->holders == 0 &&
		    (!oldest || name->used_at < oldest->used_at))
			oldest = name;
	}
	if (!oldest || now - oldest->used_at < DNS_TTL_SECONDS * SECOND)
		return NULL;
	const uint16_t number = (uint16_t)((oldest->number - 1 + NAMES_MAX) % NUMBERS + 1);
	*oldest = (struct name){ .number = number };
	return oldest;
}

static struct name *add_name(struct names *names, const char *text, int64_t now) {
	struct name *name = make_room(names, now);
	if (!name)
		return NULL;
	snprintf(name->text, sizeof name->text, "%s", text);
	name->names = names;
	for (size_t i = 0; i < names->network->pin_count; i++)
		if (text_equal(names->network->pins[i].name, text))
			add_address(name, names->network->pins[i].address);
	name->is_pinned = name->count > 0;
	name->used_at = now;
	return name;
}

struct name *names_enter(struct names *names, const char *text, int64_t now) {
	for (size_t i = 0; i < names->count; i++) {
		if (text_equal(names->known[i]->text, text)) {
			names->known[i]->used_at = now;
			return names->known[i];
		}
	}
	return add_name(names, text, now);
}

struct verdict names_full(void) {
	return verdict_of(REASON_TOO_MANY, "%d names in %d seconds", NAMES_MAX, DNS_TTL_SECONDS);
}

struct address names_stand_in(const struct name *name) {
	struct address address = address_literal(LAYOUT_STAND_INS);
	address.bytes[2] = (uint8_t)(name->number >> 8);
	address.bytes[3] = (uint8_t)name->number;
	return address;
}

struct name *names_by_stand_in(struct names *names, const struct address *address, int64_t now) {
	const size_t number = (size_t)address->bytes[2] << 8 | address->bytes[3];
	const bool is_one = number > 0 && address_in_any(address, LAYOUT_STAND_INS "/16");
	struct name *name = is_one ? names->known[(number - 1) % NAMES_MAX] : NULL;
	if (!name || name->number != number)
		return NULL;
	name->used_at = now;
	return name;
}

static void take_family(struct name *name, const struct evutil_addrinfo *answers, int family) {
	size_t room = NAME_ADDRESSES_MAX / 2;
	for (const struct evutil_addrinfo *answer = answers; answer && room > 0;
	     answer = answer->ai_next) {
		union socket_address found;
		uint16_t port;
		if (answer->ai_family != family || answer->ai_addrlen > sizeof found)
			continue;
		memcpy(&found, answer->ai_addr, answer->ai_addrlen);
		add_address(name, address_from_socket(&found, &port));
		room--;
	}
}

static void end_resolving(struct name *name) {
	name->is_resolving = false;
	event_active(name->names->on_answer, 0, 0);
}

static void take_long_answer(void *context, struct reader answer) {
	struct name *name = context;
	name->count = dns_read_addresses(answer, name->addresses, NAME_ADDRESSES_MAX);
	end_resolving(name);
}

static void take_long_ipv4_answer(void *context, struct reader answer) {
	struct name *name = context;
	if (answer.left > 0 && dns_read_addresses(answer, name->addresses, 1) == 0)
		tcp_query_start(name->names, name->text, ns_t_aaaa, take_long_answer, name);
	else
		take_long_answer(name, answer);
}

/* IPv4 goes first: a broken IPv6 route is the commoner fault. */
static void take_answers(int code, struct evutil_addrinfo *answers, void *context) {
	struct name *name = context;
	take_family(name, answers, AF_INET);
	take_family(name, answers, AF_INET6);
	if (answers)
		evutil_freeaddrinfo(answers);
	name->failure = verdict_of(REASON_UNRESOLVED, "%s", evutil_gai_strerror(code));
	/* libevent reports a truncated answer as it does any other failure. */
	if (code != 0 && code != EVUTIL_EAI_NONAME)
		tcp_query_start(name->names, name->text, ns_t_a, take_long_ipv4_answer, name);
	else
		end_resolving(name);
}

/* A proxy's name is the caller's own, so libc may complete it from the search list. */
static void pin_proxy(struct names *names, const struct proxy *proxy) {
	const char *text = proxy->place.name;
	struct addrinfo *answers;
	if (*text == '\0' || strchr(text, '.') || proxy->place.address.family)
		return;
	struct name *name = names_enter(names, text, 0);
	if (name->is_pinned ||
	    getaddrinfo(text, NULL, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &answers) != 0)
		return;
	take_family(name, answers, AF_INET);
	take_family(name, answers, AF_INET6);
	freeaddrinfo(answers);
	name->is_pinned = true;
	name->holders++;
}

bool names_may_ask(struct names *names, int64_t now) {
	return rate_take(&names->queries, QUERY_BURST, SECOND / QUERIES_PER_SECOND, now);
}

void names_resolve(struct name *name, int64_t now) {
	const struct evutil_addrinfo wanted = { .ai_socktype = SOCK_STREAM };
	const bool is_recent = name->count > 0 && now - name->resolved_at < ANSWER_LIFETIME;
	if (name->is_pinned || name->is_resolving || is_recent)
		return;
	name->count = 0;
	if (!names_may_ask(name->names, now)) {
		name->failure = verdict_of(REASON_TOO_MANY, "%d look-ups a second", QUERIES_PER_SECOND);
		return;
	}
	name->resolved_at = now;
	name->is_resolving = true;
	evdns_getaddrinfo(name->names->resolver, name->text, NULL, &wanted, take_answers, name);
}

int names_start(struct names *names, struct event_base *events, struct error *err) {
	/* DNS_OPTION_SEARCH is left out, because a search list would send out names that were not
	 * granted. For the same reason the probe timeout is an hour: libevent probes a name server that
	 * seems down by querying a name of its own choice. */
	const int parts = DNS_OPTION_NAMESERVERS | DNS_OPTION_MISC | DNS_OPTION_HOSTSFILE;
	names->resolver = evdns_base_new(events, 0);
	if (!names->resolver)
		return error_set(err, ERROR_HOST, "cannot start the gateway's resolver");
	evdns_base_resolv_conf_parse(names->resolver, parts, "/etc/resolv.conf");
	evdns_base_set_option(names->resolver, "initial-probe-timeout", "3600");
	evdns_base_set_option(names->resolver, "randomize-case", "0");
	pin_proxy(names, &names->network->proxy);
	pin_proxy(names, &names->network->http_proxy);
	return 0;
}
