/* network.h: the network that a run was granted. Runs in: the supervisor, which parses it; init
 * and the gateway only ask. */
#pragma once

#include "base/buffer.h"
#include "base/host.h"
#include "base/strlist.h"
#include "config/proxy.h"

enum { NETWORK_RULES_MAX = 1000, NETWORK_PORTS_MAX = 64, NETWORK_SECRETS_MAX = 32 };

/* The options' values, as given. */
struct network_options {
	struct strlist hosts, requests, host_ports, pins, secrets, minted;
	const char *ca_file;
};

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
	struct host_pattern host; /* with no port, every granted one */
	const char *command;      /* NULL if the caller's variable holds the value */
	char stand_in[48];
};

struct network {
	struct network_rule *rules;
	size_t rule_count;
	struct pin *pins;
	size_t pin_count;
	struct secret *secrets;
	size_t secret_count;
	struct buffer added_roots; /* the text of --ca-file */
	struct proxy proxy;
	const struct network *twin; /* if set beforehand, its stand-ins are used */
};

enum access { ACCESS_NONE, ACCESS_WHOLE, ACCESS_SOME_REQUESTS };

struct port_set {
	uint16_t ports[NETWORK_PORTS_MAX];
	size_t count;
};

int network_prepare(struct network *network, const struct network_options *options,
                    struct error *err);
void network_free(struct network *network, struct network_options *options);

static inline bool network_is_granted(const struct network *network) {
	return network->rule_count > 0;
}

/* Whether the gateway ends TLS for any host. */
bool network_ends_tls(const struct network *network);
/* Whether the program is given roots beyond the host's. */
bool network_adds_roots(const struct network *network);
/* Whether any port of that name is granted. */
bool network_knows_name(const struct network *network, const char *name);
/* A rule of --allow-http narrows its hosts, whatever else grants them. */
enum access network_access(const struct network *network, const struct destination *place);
bool network_allows_request(const struct network *network, const struct destination *place,
                            const char *method, const char *path);
/* The granted ports of the host's `loopback` address; or with NULL, of all else. */
struct port_set network_ports(const struct network *network, const struct address *loopback);
