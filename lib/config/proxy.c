#include "config/proxy.h"

#include <string.h>

#include "base/text/base64.h"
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
