#include "config/proxy.h"

#include <string.h>

#include "base/strlist.h"
#include "base/text/base64.h"
#include "base/text/text.h"
#include "net/gateway/http/url.h"

/* Lower case wins, as with curl. */
static const char *variable(const char *lower, const char *upper) {
	const char *value = getenv(lower);
	if (!value || *value == '\0')
		value = getenv(upper);
	return value ? value : "";
}

int proxy_from_environment(struct proxy *proxy, struct error *err) {
	static const char scheme[] = "http://";
	const char *url = variable("https_proxy", "HTTPS_PROXY");
	if (*url == '\0')
		return 0;
	if (strncasecmp(url, scheme, strlen(scheme)) == 0)
		url += strlen(scheme);
	const char *at = strrchr(url, '@'), *host = at ? at + 1 : url;
	auto_free char *authority = xcheck(strndup(host, strcspn(host, "/")));
	if (strstr(url, "://") || !host_parse_authority(authority, &proxy->place)) {
		error_set(err, ERROR_USAGE, "HTTPS_PROXY names no proxy that agentrun can use");
		return error_hint(err, "set it to http://[USER:PASSWORD@]HOST[:PORT], or unset it");
	}
	if (proxy->place.port == 0)
		proxy->place.port = PORT_HTTP;
	if (at) {
		auto_free char *login = xasprintf("%.*s%s", (int)(at - url), url,
		                                  memchr(url, ':', (size_t)(at - url)) ? "" : ":");
		proxy->login = base64_encode(login, url_decode(login, strlen(login)));
	}
	proxy->exceptions = variable("no_proxy", "NO_PROXY");
	return 0;
}

/* A name there stands for itself and all beneath it, with or without a dot or a star before it. */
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

void proxy_free(struct proxy *proxy) {
	free(proxy->login);
}
