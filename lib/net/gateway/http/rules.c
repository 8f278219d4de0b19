#include "net/gateway/http/rules.h"

#include <string.h>

#include "base/text/text.h"
#include "net/gateway/http/url.h"
#include "net/gateway/reach.h"
#include "spec/secret_values.h"

/* These fields can make a server act on a method, path or host other than the one checked. */
static const char *const overrides[] = {
	"X-HTTP-Method-Override", "X-HTTP-Method", "X-Method-Override",
	"X-Original-URL",         "X-Rewrite-URL", "X-Forwarded-Host",
};

static const char *const framing[] = { "Host", "Content-Length", "Transfer-Encoding" };

bool rules_check_connection(const struct network *network, const struct destination *place,
                            struct terms *terms) {
	const enum access access = network_access(network, place);
	*terms = (struct terms){ network, *place, .is_narrowed = access == ACCESS_SOME_REQUESTS };
	for (size_t i = 0; i < network->secret_count; i++)
		terms->is_brokered |= secrets_cover(&network->secrets[i], place);
	/* A proxy would connect to a metadata address too, so that goes where it is refused. */
	terms->is_forwarded = place->port == PORT_HTTP && reach_of(&place->address) != REACH_METADATA &&
	                      proxy_serves(&network->http_proxy, place);
	for (size_t i = 0; i < network->pin_count; i++)
		terms->is_forwarded &= !text_equal(network->pins[i].name, place->name);
	terms->is_brokered |= terms->is_forwarded && network->http_proxy.login;
	return access != ACCESS_NONE;
}

void rules_record_ungranted(struct egress_log *egress, int protocol,
                            const struct destination *place) {
	const bool is_udp = protocol == IPPROTO_UDP;
	struct verdict verdict = { is_udp ? REASON_UDP : REASON_NOT_GRANTED, "" };
	if (reach_of(&place->address) == REACH_METADATA)
		verdict = verdict_of(REASON_METADATA_ADDRESS, "%s", host_label(place).text);
	egress_log_refuse(egress, is_udp ? TRANSPORT_UDP : TRANSPORT_TCP, place, &verdict);
}

struct verdict rules_check_address(const struct terms *terms, const struct address *address,
                                   bool is_chosen) {
	const struct destination by_address = { .address = *address, .port = terms->place.port };
	const enum reach reach = reach_of(address);
	if (reach == REACH_PUBLIC ||
	    (reach == REACH_PRIVATE &&
	     (is_chosen || network_access(terms->network, &by_address) == ACCESS_WHOLE)))
		return VERDICT_NONE;
	return verdict_of(reach == REACH_PRIVATE ? REASON_PRIVATE_ADDRESS : REASON_METADATA_ADDRESS,
	                  "%s", address_format(address).text);
}

bool rules_must_read(const struct terms *terms) {
	return terms->is_narrowed || terms->is_brokered || terms->is_forwarded;
}

struct verdict rules_check_name(const struct terms *terms, const struct destination *claimed) {
	if (host_is_same(&terms->place, claimed))
		return VERDICT_NONE;
	return verdict_of(REASON_WRONG_NAME, "%s", host_label(claimed).text);
}

static struct verdict check_host(const struct terms *terms, struct head *request) {
	const char *host = head_get(request, "Host");
	struct destination claimed;
	/* Without a Host field, the server would choose which of its virtual hosts answers. */
	if (!host) {
		auto_free char *own = host_with_port(host_label(&terms->place).text, terms->place.port);
		head_set(request, "Host", own);
		return VERDICT_NONE;
	}
	if (head_count(request, "Host") > 1 || !host_parse_authority(host, &claimed))
		return verdict_of(REASON_BAD_REQUEST, "an ambiguous Host");
	return rules_check_name(terms, &claimed);
}

/* Whether the request has `name` spelt with underscores, which CGI-style servers treat as
 * hyphens. */
static bool has_disguised(const struct head *request, const char *name) {
	for (size_t i = 0; i < request->names.count; i++) {
		auto_free char *plain = xstrdup(request->names.items[i]);
		for (char *gap = plain; (gap = strchr(gap, '_'));)
			*gap = '-';
		if (strcasecmp(plain, name) == 0 && !text_equal(plain, request->names.items[i]))
			return true;
	}
	return false;
}

static struct verdict check_form(const struct head *request) {
	const char *target = buffer_text(&request->target);
	if (text_has_word("CONNECT PRI", " ", request->method) ||
	    (*target != '/' && !(text_equal(target, "*") && text_equal(request->method, "OPTIONS"))))
		return verdict_of(REASON_BAD_REQUEST, "a request meant for a proxy");
	/* An intermediate proxy drops any field that Connection lists, which would change the
	 * framing. */
	for (size_t i = 0; i < COUNT_OF(framing); i++)
		if (head_lists(request, "Connection", framing[i]) || has_disguised(request, framing[i]))
			return verdict_of(REASON_BAD_REQUEST, "an ambiguous %s", framing[i]);
	return VERDICT_NONE;
}

static struct verdict check_path(const struct terms *terms, struct head *request) {
	auto_free char *given = xstrdup(buffer_text(&request->target));
	const char *query = strchrnul(given, '?');
	auto_free char *raw = xcheck(strndup(given, (size_t)(query - given)));
	auto_free char *path = url_normalize_path(raw);
	if (!path)
		return verdict_of(REASON_BAD_REQUEST, "an ambiguous path");
	for (size_t i = 0; i < COUNT_OF(overrides); i++)
		if (head_get(request, overrides[i]) || has_disguised(request, overrides[i]))
			return verdict_of(REASON_BAD_REQUEST, "the header %s", overrides[i]);
	if (!network_allows_request(terms->network, &terms->place, request->method, path))
		return verdict_of(REASON_HTTP_RULE, "%s %s", request->method, path);
	buffer_cut(&request->target, 0);
	buffer_printf(&request->target, "%s%s", path, query);
	return VERDICT_NONE;
}

/* Removes an Upgrade field that would bypass the checks. The gateway checks nothing after an
 * upgrade, and HTTP/2 or TLS could carry further requests. */
static void limit_upgrade(const struct terms *terms, struct head *request) {
	const char *wanted = head_get(request, "Upgrade");
	if (wanted && (head_count(request, "Upgrade") > 1 || strcasestr(wanted, "h2") ||
	               strcasestr(wanted, "TLS") ||
	               (rules_must_read(terms) && strcasecmp(wanted, "websocket") != 0)))
		head_remove(request, "Upgrade");
}

/* A server must accept a whole URL as the target. One for the same host becomes a path. */
static void shorten_own_url(const struct terms *terms, struct head *request) {
	static const char scheme[] = "http://";
	auto_free char *url = xstrdup(buffer_text(&request->target));
	char *path =
		strncasecmp(url, scheme, strlen(scheme)) == 0 ? strchrnul(url + strlen(scheme), '/') : NULL;
	auto_free char *authority =
		path ? xcheck(strndup(url + strlen(scheme), (size_t)(path - url) - strlen(scheme))) : NULL;
	struct destination claimed;
	if (!authority || !host_parse_authority(authority, &claimed) ||
	    !host_is_same(&terms->place, &claimed))
		return;
	buffer_cut(&request->target, 0);
	buffer_add_text(&request->target, *path ? path : "/");
}

struct verdict rules_check_request(const struct terms *terms, struct head *request) {
	if (!rules_must_read(terms))
		shorten_own_url(terms, request);
	struct verdict verdict = check_form(request);
	if (!verdict.reason)
		verdict = check_host(terms, request);
	if (!verdict.reason && terms->is_narrowed)
		verdict = check_path(terms, request);
	limit_upgrade(terms, request);
	/* Ask for an uncompressed response: secrets cannot be scrubbed from a compressed one. */
	if (terms->is_brokered) {
		head_set(request, "Accept-Encoding", "identity");
		head_remove(request, "TE");
		head_remove(request, "Sec-WebSocket-Extensions");
	}
	return verdict;
}
