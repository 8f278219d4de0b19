/* host.h: host names, the patterns that grant them, and the destinations that a program asks for.
 * Runs in: the supervisor, and the gateway, where names are hostile. */
#pragma once

#include "base/address.h"
#include "base/error.h"

enum { HOST_NAME_SIZE = 254, PORT_HTTP = 80, PORT_HTTPS = 443 };

struct host_pattern {
	char name[HOST_NAME_SIZE]; /* empty for a block of addresses */
	bool is_wildcard;          /* matches subdomains of `name`, but not `name` itself */
	struct block block;
	uint16_t port; /* 0 if none was given */
};

/* Has a name or an address. The host's loopback has both: "localhost", and the address that the
 * program connected to. */
struct destination {
	char name[HOST_NAME_SIZE];
	struct address address;
	uint16_t port;
};

struct host_label {
	char text[HOST_NAME_SIZE];
};

/* Copies a host name to `name`, in lower case and without a final dot. False if it is not valid. */
must_check bool host_normalize(const char *bytes, size_t size, char name[HOST_NAME_SIZE]);
/* HOST[:PORT]. An error names `option`. */
int host_parse_pattern(const char *option, const char *text, struct host_pattern *pattern,
                       struct error *err);
/* HOST[:PORT] with one name or address, as in a Host header or a URL. */
must_check bool host_parse_authority(const char *text, struct destination *place);

bool host_matches_name(const struct host_pattern *pattern, const char *name);
/* Compares the name or address, and ignores the port. */
bool host_matches(const struct host_pattern *pattern, const struct destination *place);
/* A pattern with no port matches 80 and 443. */
bool host_has_port(const struct host_pattern *pattern, uint16_t port);
/* Whether it is localhost, 127.0.0.1 or ::1, which a program finds on its own loopback. */
bool host_is_local(const struct host_pattern *pattern);
/* Whether `claimed`, from a TLS hello or a Host field, is the same host as `place`. Ignores
 * ports. */
bool host_is_same(const struct destination *place, const struct destination *claimed);

/* The name, or else the address. */
struct host_label host_label(const struct destination *place);
/* HOST:PORT, with an IPv6 address in brackets. The caller frees it. */
char *host_with_port(const char *host, uint16_t port);
