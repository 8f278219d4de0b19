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

/* Leaves no copy of the password in freed memory, which init would inherit. */
static char *encode_login(const char *text, size_t size) {
	auto_free char *login = xrealloc(NULL, size + 1, 1);
	memcpy(login, text, size);
	if (!memchr(login, ':', size))
		login[size++] = ':';
	char *encoded = base64_encode(login, url_decode(login, size));
	explicit_bzero(login, size);
	return encoded;
}

static int read_proxy(const char *lower, const char *upper, struct proxy *proxy,
                      struct error *err) {
	static const char scheme[] = "http://";
	const char *url = variable(lower, upper);
	if (*url == '\0')
		return 0;
	if (strncasecmp(url, scheme, strlen(scheme)) == 0)
		url += strlen(scheme);
	const char *at = strrchr(url, '@'), *host = at ? at + 1 : url;
	auto_free char *authority = xcheck(strndup(host, strcspn(host, "/")));
	if (strstr(url, "://") || !host_parse_authority(authority, &proxy->place)) {
		error_set(err, ERROR_USAGE, "%s names no proxy that agentrun can use", upper);
		return error_hint(err, "set it to http://[USER:PASSWORD@]HOST[:PORT], or unset it");
	}
	if (proxy->place.port == 0)
		proxy->place.port = PORT_HTTP;
	if (at)
		proxy->login = encode_login(url, (size_t)(at - url));
	proxy->exceptions = variable("no_proxy", "NO_PROXY");
	return 0;
}

/* An HTTP_PROXY of another kind, such as SOCKS, leaves port 80 to go the way of all other ports. */
int proxy_from_environment(struct network *network, struct error *err) {
	if (read_proxy("http_proxy", "HTTP_PROXY", &network->http_proxy, err) < 0)
		network->http_proxy = (struct proxy){ 0 };
	return read_proxy("https_proxy", "HTTPS_PROXY", &network->proxy, err);
}
