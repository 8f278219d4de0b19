#include "spec/network.h"

#include <string.h>

#include "base/strlist.h"
#include "base/text/text.h"

bool network_add_ports(struct port_set *set, const struct host_pattern *host) {
	const uint16_t wanted[] = { host->port ? host->port : PORT_HTTP,
		                        host->port ? host->port : PORT_HTTPS };
	for (size_t i = 0; i < COUNT_OF(wanted); i++) {
		size_t at = 0;
		while (at < set->count && set->ports[at] != wanted[i])
			at++;
		if (at == NETWORK_PORTS_MAX)
			return false;
		set->ports[at] = wanted[i];
		set->count += at == set->count;
	}
	return true;
}

bool network_ends_tls(const struct network *network) {
	for (size_t i = 0; i < network->rule_count; i++)
		if (network->rules[i].methods)
			return true;
	return network->secret_count > 0;
}

bool network_adds_roots(const struct network *network) {
	return network_ends_tls(network) ||
	       (network_is_granted(network) && network->added_roots.size > 0);
}

bool network_knows_name(const struct network *network, const char *name) {
	for (size_t i = 0; i < network->rule_count; i++)
		if (host_matches_name(&network->rules[i].host, name))
			return true;
	return false;
}

static bool covers(const struct network_rule *rule, const struct destination *place) {
	/* An --allow-http rule for 127.0.0.1 or ::1 applies to both, so that the other address cannot
	 * bypass it. */
	const bool is_twin =
		rule->methods && host_is_local(&rule->host) && text_equal(place->name, "localhost");
	return (is_twin || host_matches(&rule->host, place)) && host_has_port(&rule->host, place->port);
}

enum access network_access(const struct network *network, const struct destination *place) {
	enum access access = ACCESS_NONE;
	for (size_t i = 0; i < network->rule_count && access != ACCESS_SOME_REQUESTS; i++)
		if (covers(&network->rules[i], place))
			access = network->rules[i].methods ? ACCESS_SOME_REQUESTS : ACCESS_WHOLE;
	return access;
}

bool network_allows_request(const struct network *network, const struct destination *place,
                            const char *method, const char *path) {
	for (size_t i = 0; i < network->rule_count; i++) {
		const struct network_rule *rule = &network->rules[i];
		if (rule->methods && covers(rule, place) &&
		    (text_equal(rule->methods, "*") || text_has_word(rule->methods, ",", method)) &&
		    (rule->is_prefix ? text_starts_with : text_equal)(path, rule->path))
			return true;
	}
	return false;
}

struct port_set network_ports(const struct network *network, const struct address *loopback) {
	struct destination local = { .name = "localhost" };
	struct port_set set = { 0 };
	if (loopback)
		local.address = *loopback;
	for (size_t i = 0; i < network->rule_count; i++) {
		const struct host_pattern *host = &network->rules[i].host;
		if (loopback ? host_is_local(host) && host_matches(host, &local) : !host_is_local(host))
			network_add_ports(&set, host);
	}
	return set;
}

/* A name in NO_PROXY stands for itself and all beneath it, with or without a dot or a star before
 * it. */
static bool is_excepted(const char *entry, const struct destination *place) {
	struct host_pattern pattern;
	struct error ignored;
	if (text_equal(entry, "*"))
		return true;
	if (host_parse_pattern("", entry + strspn(entry, "*."), &pattern, &ignored) < 0 ||
	    (pattern.port != 0 && pattern.port != place->port))
		return false;
	if (host_matches(&pattern, place))
		return true;
	pattern.is_wildcard = *pattern.name != '\0';
	return host_matches(&pattern, place);
}

bool proxy_serves(const struct proxy *proxy, const struct destination *place) {
	auto_strlist struct strlist entries = { 0 };
	if (proxy->place.port == 0 || address_is_loopback(&place->address))
		return false;
	strlist_split(&entries, proxy->exceptions, ", \t");
	for (size_t i = 0; i < entries.count; i++)
		if (is_excepted(entries.items[i], place))
			return false;
	return true;
}
