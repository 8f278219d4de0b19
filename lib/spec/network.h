/* network.h: the network that a sandbox was granted, and the questions that init and the gateway
 * ask of it. config/network.c builds it from the options. */
#pragma once

#include "base/buffer.h"
#include "base/host.h"

enum { NETWORK_RULES_MAX = 1000, NETWORK_PORTS_MAX = 64, NETWORK_SECRETS_MAX = 32 };

struct network_rule {
	struct host_pattern host;
	char *methods; /* between commas, or "*"; NULL unless the rule is of --allow-http */
	char *path;    /* normalised */
	bool is_prefix;
};

struct pin {
	char name[HOST_NAME_SIZE];
	struct address address;
};

struct secret {
	char *variable, *given_host;
	struct host_pattern host; /* port 0 means every granted port */
	const char *command;      /* NULL if the caller's variable holds the value */
	char stand_in[48];
};

/* The caller's HTTPS_PROXY or HTTP_PROXY, and NO_PROXY. */
struct proxy {
	struct destination place; /* its port is 0 if there is no proxy */
	char *login;              /* USER:PASSWORD in base64, or NULL */
	const char *exceptions;
};

struct network {
	struct network_rule *rules;
	size_t rule_count;
	struct pin *pins;
	size_t pin_count;
	struct secret *secrets;
	size_t secret_count;
	struct buffer added_roots;      /* the text of --ca-file */
	struct proxy proxy, http_proxy; /* the second is for port 80 */
	const struct network *twin;     /* if set, the secrets reuse that network's stand-in values */
};

enum access { ACCESS_NONE, ACCESS_WHOLE, ACCESS_SOME_REQUESTS };

struct port_set {
	uint16_t ports[NETWORK_PORTS_MAX];
	size_t count;
};

static inline bool network_is_granted(const struct network *network) {
	return network->rule_count > 0;
}

/* Whether the gateway terminates TLS for any host. */
bool network_ends_tls(const struct network *network);
/* Whether the program gets CA certificates in addition to the host's. */
bool network_adds_roots(const struct network *network);
/* Whether any port of that name is granted. */
bool network_knows_name(const struct network *network, const char *name);
/* If an --allow-http rule covers `place`, only matching requests are allowed, even if another rule
 * grants the whole host. */
enum access network_access(const struct network *network, const struct destination *place);
bool network_allows_request(const struct network *network, const struct destination *place,
                            const char *method, const char *path);
/* The granted ports of the host's `loopback` address or, if that is NULL, of all non-local
 * hosts. */
struct port_set network_ports(const struct network *network, const struct address *loopback);
/* Adds the ports that `host` stands for. False if the set is full. */
bool network_add_ports(struct port_set *set, const struct host_pattern *host);
/* Whether `place` is reached through the proxy. */
bool proxy_serves(const struct proxy *proxy, const struct destination *place);
