#include "base/host.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/text/text.h"

enum { LABEL_MAX = 63 };

bool host_normalize(const char *bytes, size_t size, char name[HOST_NAME_SIZE]) {
	if (size > 0 && bytes[size - 1] == '.')
		size--;
	if (size >= HOST_NAME_SIZE)
		return false;
	size_t label = 0;
	for (size_t i = 0; i < size; i++) {
		const unsigned char byte = (unsigned char)bytes[i];
		if (byte == '.' ? label == 0 : !isalnum(byte) && byte != '_' && (byte != '-' || i == 0))
			return false;
		label = byte == '.' ? 0 : label + 1;
		if (label > LABEL_MAX)
			return false;
		name[i] = (char)tolower(byte);
	}
	name[size] = '\0';
	/* Reject a numeric last label: some resolvers read 127.1 and 0x7f000001 as addresses. */
	char *end;
	(void)strtoull(name + size - label, &end,
	               text_starts_with(name + size - label, "0x") ? 16 : 10);
	return *end != '\0';
}

/* Parses any :PORT into *port, and leaves just the host in `text`, without brackets. */
static bool take_port(char *text, uint16_t *port) {
	char *bracket = *text == '[' ? strchr(text, ']') : NULL;
	char *colon = strchr(bracket ? bracket : text, ':');
	unsigned number = 0;
	if (colon && (bracket || !strchr(colon + 1, ':'))) {
		if (!text_to_number(colon + 1, UINT16_MAX, &number) || number == 0)
			return false;
		*colon = '\0';
	}
	if (bracket) {
		memmove(bracket, bracket + 1, strlen(bracket));
		memmove(text, text + 1, strlen(text));
	}
	*port = (uint16_t)number;
	return true;
}

bool host_parse_authority(const char *text, struct destination *place) {
	auto_free char *host = xstrdup(text);
	*place = (struct destination){ 0 };
	if (!take_port(host, &place->port))
		return false;
	return address_parse(host, &place->address) ||
	       (*text != '[' && host_normalize(host, strlen(host), place->name));
}

/* The message leaves out what came before the host, which may be a password. */
static int refuse_url(const char *option, const char *text, struct error *err) {
	const char *start = strstr(text, "://") ? strstr(text, "://") + 3 : text;
	auto_free char *authority = xcheck(strndup(start, strcspn(start, "/?#")));
	const char *host = strrchr(authority, '@') ? strrchr(authority, '@') + 1 : authority;
	error_set(err, ERROR_USAGE, "--%s takes a host, not a URL", option);
	if (!text_equal(option, "allow-net"))
		return error_hint(err, "write the host as %.250s", host);
	return error_hint(err,
	                  "write --allow-net %.200s, or for some paths only, --allow-http 'GET "
	                  "%.200s/PATH*'",
	                  host, host);
}

static int refuse_host(const char *option, const char *text, const char *host, struct error *err) {
	if (strchr(host, '/') && !isdigit((unsigned char)strchr(host, '/')[1]))
		return refuse_url(option, text, err);
	error_set(err, ERROR_USAGE, "--%s '%.300s' names no host", option, text);
	if (strpbrk(host, ", "))
		return error_hint(err, "give --%s once for each host", option);
	if (strchr(host, '*'))
		return error_hint(err, "a * stands only first, before a domain, as in '*.example.com'");
	return error_hint(err, "write a name in ASCII (xn-- for other letters), '*.name', an address, "
	                       "[v6] or a CIDR block, and then :PORT unless that is 80 or 443");
}

int host_parse_pattern(const char *option, const char *text, struct host_pattern *pattern,
                       struct error *err) {
	auto_free char *host = xstrdup(text);
	*pattern = (struct host_pattern){ .is_wildcard = text_starts_with(text, "*.") };
	if (strstr(text, "://") || strchr(text, '@'))
		return refuse_url(option, text, err);
	if (!take_port(host, &pattern->port)) {
		if (strchr(strrchr(text, ':'), '/'))
			return refuse_url(option, text, err);
		error_set(err, ERROR_USAGE, "--%s '%.300s' has a bad port", option, text);
		return error_hint(err, "give one port from 1 to 65535, and the option again for another");
	}
	if (address_parse_block(host, &pattern->block))
		return 0;
	pattern->block = (struct block){ 0 };
	const char *name = pattern->is_wildcard ? host + 2 : host;
	if (*text != '[' && host_normalize(name, strlen(name), pattern->name))
		return 0;
	return refuse_host(option, text, host, err);
}

bool host_matches_name(const struct host_pattern *pattern, const char *name) {
	const size_t length = strlen(name), own = strlen(pattern->name);
	if (!pattern->is_wildcard)
		return own > 0 && text_equal(name, pattern->name);
	return length > own && name[length - own - 1] == '.' && text_ends_with(name, pattern->name);
}

bool host_matches(const struct host_pattern *pattern, const struct destination *place) {
	return host_matches_name(pattern, place->name) ||
	       address_in_block(&place->address, &pattern->block);
}

bool host_has_port(const struct host_pattern *pattern, uint16_t port) {
	return pattern->port ? port == pattern->port : port == PORT_HTTP || port == PORT_HTTPS;
}

bool host_is_local(const struct host_pattern *pattern) {
	const struct address *first = &pattern->block.first;
	return host_matches_name(pattern, "localhost") ||
	       (address_in_any(first, "127.0.0.1 ::1") &&
	        pattern->block.bits == 8 * address_size(first));
}

bool host_is_same(const struct destination *place, const struct destination *claimed) {
	if (*claimed->name != '\0')
		return text_equal(claimed->name, place->name);
	return address_equal(&claimed->address, &place->address);
}

struct host_label host_label(const struct destination *place) {
	struct host_label label;
	snprintf(label.text, sizeof label.text, "%s",
	         *place->name ? place->name : address_format(&place->address).text);
	return label;
}

char *host_with_port(const char *host, uint16_t port) {
	return strchr(host, ':') ? xasprintf("[%s]:%u", host, port) : xasprintf("%s:%u", host, port);
}
