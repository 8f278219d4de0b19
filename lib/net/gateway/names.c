#include "net/gateway/names.h"

#include <event2/event.h>
#include <stdio.h>
#include <string.h>

#include "base/text/text.h"
#include "spec/layout.h"

enum { QUERIES_MAX = 2000 };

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
	return 0;
}

static void add_address(struct name *name, struct address address) {
	if (name->count < NAME_ADDRESSES_MAX)
		name->addresses[name->count++] = address;
}

struct name *names_enter(struct names *names, const char *text) {
	for (size_t i = 0; i < names->count; i++)
		if (text_equal(names->known[i]->text, text))
			return names->known[i];
	if (names->count == NAMES_MAX)
		return NULL;
	struct name *name = names->known[names->count++] = xcheck(calloc(1, sizeof *name));
	snprintf(name->text, sizeof name->text, "%s", text);
	name->names = names;
	for (size_t i = 0; i < names->network->pin_count; i++)
		if (text_equal(names->network->pins[i].name, text))
			add_address(name, names->network->pins[i].address);
	name->is_pinned = name->count > 0;
	return name;
}

struct address names_stand_in(const struct names *names, const struct name *name) {
	struct address address = address_literal(LAYOUT_STAND_INS);
	size_t number = 1;
	while (names->known[number - 1] != name)
		number++;
	address.bytes[2] = (uint8_t)(number >> 8);
	address.bytes[3] = (uint8_t)number;
	return address;
}

struct name *names_by_stand_in(const struct names *names, const struct address *address) {
	const size_t number = (size_t)address->bytes[2] << 8 | address->bytes[3];
	const bool is_one = address_in_any(address, LAYOUT_STAND_INS "/16");
	return is_one && number > 0 && number <= names->count ? names->known[number - 1] : NULL;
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

/* IPv4 goes first: a broken IPv6 route is the commoner fault. */
static void take_answers(int code, struct evutil_addrinfo *answers, void *context) {
	struct name *name = context;
	take_family(name, answers, AF_INET);
	take_family(name, answers, AF_INET6);
	if (answers)
		evutil_freeaddrinfo(answers);
	name->failure = verdict_of(REASON_UNRESOLVED, "%s", evutil_gai_strerror(code));
	name->is_resolving = false;
	event_active(name->names->on_answer, 0, 0);
}

void names_resolve(struct name *name) {
	const struct evutil_addrinfo wanted = { .ai_socktype = SOCK_STREAM };
	if (name->count > 0 || name->is_resolving)
		return;
	if (name->names->queries == QUERIES_MAX) {
		name->failure = verdict_of(REASON_TOO_MANY, "%d look-ups", QUERIES_MAX);
		return;
	}
	name->names->queries++;
	name->is_resolving = true;
	evdns_getaddrinfo(name->names->resolver, name->text, NULL, &wanted, take_answers, name);
}
