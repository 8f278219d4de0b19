#include "config/network.h"

#include <ctype.h>
#include <string.h>

#include "base/io/file.h"
#include "base/text/text.h"
#include "config/proxy.h"
#include "config/secrets.h"
#include "net/gateway/http/http.h"
#include "net/gateway/http/url.h"
#include "net/gateway/reach.h"
#include "spec/secret_values.h"

enum { CA_FILE_MAX = 4 << 20 };

static int refuse_metadata(const char *option, const struct address *address, struct error *err) {
	error_set(err, ERROR_USAGE, "--%s %s: a cloud's metadata address is never reachable", option,
	          address_format(address).text);
	return error_hint(err, "fetch what the program needs yourself, or give it with --secret-cmd");
}

static struct network_rule *add_rule(struct network *network, const char *option, const char *host,
                                     struct error *err) {
	network->rules = xgrow(network->rules, network->rule_count, sizeof *network->rules);
	struct network_rule *rule = &network->rules[network->rule_count];
	*rule = (struct network_rule){ 0 };
	if (host_parse_pattern(option, host, &rule->host, err) < 0)
		return NULL;
	if (reach_of(&rule->host.block.first) == REACH_METADATA) {
		refuse_metadata(option, &rule->host.block.first, err);
		return NULL;
	}
	network->rule_count++;
	return rule;
}

static int add_host(struct network *network, const char *text, struct error *err) {
	return add_rule(network, "allow-net", text, err) ? 0 : -1;
}

static int add_host_port(struct network *network, const char *text, struct error *err) {
	unsigned port;
	if (!text_to_number(text, UINT16_MAX, &port) || port == 0) {
		error_set(err, ERROR_USAGE, "--host-port '%.100s' is no port", text);
		return error_hint(err, "give one number from 1 to 65535, as in --host-port 5432");
	}
	auto_free char *host = host_with_port("localhost", (uint16_t)port);
	return add_host(network, host, err);
}

static int refuse_request_rule(const char *text, const char *fault, struct error *err) {
	error_set(err, ERROR_USAGE, "--allow-http '%.200s' %s", strchr(text, '@') ? "..." : text,
	          fault);
	return error_hint(err, "write it as one word, such as 'GET api.example.com/v1/*'; the method "
	                       "may be GET,HEAD or *");
}

static int set_path(struct network_rule *rule, const char *text, const char *path,
                    struct error *err) {
	const size_t length = strcspn(path, "*?");
	rule->is_prefix = path[length] == '*';
	if (path[length + rule->is_prefix] != '\0')
		return refuse_request_rule(text, "can have a * only at its end, and no query", err);
	rule->path = url_normalize_path(path); /* With its star, so that a final dot is no segment. */
	if (!rule->path)
		return refuse_request_rule(text, "has a path that no request may have", err);
	rule->path[strlen(rule->path) - rule->is_prefix] = '\0';
	return 0;
}

static bool are_methods(const char *text) {
	auto_strlist struct strlist methods = { 0 };
	strlist_split(&methods, text, ",");
	for (size_t i = 0; i < methods.count; i++)
		if (!http_is_method(methods.items[i]))
			return text_equal(text, "*");
	return methods.count > 0;
}

static int add_request_rule(struct network *network, const char *text, struct error *err) {
	auto_strlist struct strlist words = { 0 };
	strlist_split(&words, text, " \t");
	if (words.count != 2)
		return refuse_request_rule(text, "needs a method, a space, and a host with a path", err);
	char *methods = words.items[0];
	const char *place = words.items[1], *path = strchr(place, '/');
	for (char *letter = methods; *letter != '\0'; letter++)
		*letter = (char)toupper((unsigned char)*letter);
	if (!are_methods(methods))
		return refuse_request_rule(text, "starts with no method", err);
	if (strstr(place, "://") && strstr(place, "://") < path)
		return refuse_request_rule(text, "has a URL: leave its http:// or https:// out", err);
	if (!path)
		return refuse_request_rule(text, "has no path; /* stands for all", err);
	auto_free char *host = xcheck(strndup(place, (size_t)(path - place)));
	struct network_rule *rule = add_rule(network, "allow-http", host, err);
	if (!rule)
		return -1;
	rule->methods = xstrdup(methods);
	return set_path(rule, text, path, err);
}

static int add_pin(struct network *network, const char *text, struct error *err) {
	const char *equals = strchr(text, '=');
	struct destination target;
	struct pin pin;
	if (!equals || !host_normalize(text, (size_t)(equals - text), pin.name) ||
	    !host_parse_authority(equals + 1, &target) || *target.name || target.port) {
		error_set(err, ERROR_USAGE, "--resolve '%.300s' is not understood", text);
		return error_hint(err, "write one name and one address with no port, as in --resolve "
		                       "db.example.com=10.0.0.5");
	}
	pin.address = target.address;
	if (reach_of(&pin.address) == REACH_METADATA)
		return refuse_metadata("resolve", &pin.address, err);
	network->pins = xgrow(network->pins, network->pin_count, sizeof pin);
	network->pins[network->pin_count++] = pin;
	return 0;
}

static int read_added_roots(const char *path, struct buffer *text, struct error *err) {
	auto_close int fd = open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
	if (fd < 0 || file_read_all(fd, CA_FILE_MAX, text) < 0)
		error_errno(err, ERROR_USAGE, "read the --ca-file %s", path);
	else if (!strstr(buffer_text(text), "-----BEGIN CERTIFICATE-----"))
		error_set(err, ERROR_USAGE, "the --ca-file %.400s holds no PEM certificate", path);
	else
		return 0;
	return error_hint(err, "name a PEM file of up to 4M; openssl x509 -inform der converts one");
}

static int check_size(const struct network *network, struct error *err) {
	struct port_set all = { 0 };
	bool fits = network->rule_count <= NETWORK_RULES_MAX && network->pin_count <= NETWORK_RULES_MAX;
	for (size_t i = 0; fits && i < network->rule_count; i++)
		fits = network_add_ports(&all, &network->rules[i].host);
	if (fits)
		return 0;
	error_set(err, ERROR_USAGE, "a run can have %d network grants on %d ports, and as many pins",
	          NETWORK_RULES_MAX, NETWORK_PORTS_MAX);
	return error_hint(err, "grant fewer, or cover many hosts with '*.name' or a CIDR block");
}

int network_prepare(struct network *network, const struct network_options *options,
                    struct error *err) {
	const struct {
		const struct strlist *values;
		int (*add)(struct network *network, const char *text, struct error *err);
	} kinds[] = {
		{ &options->hosts, add_host },
		{ &options->host_ports, add_host_port },
		{ &options->requests, add_request_rule },
		{ &options->pins, add_pin },
		{ &options->secrets, secrets_add_variable }, /* After the grants, which they need. */
		{ &options->commands, secrets_add_command },
	};
	for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
		for (size_t i = 0; i < kinds[kind].values->count; i++)
			if (kinds[kind].add(network, kinds[kind].values->items[i], err) < 0)
				return -1;
	if (check_size(network, err) < 0 ||
	    (options->ca_file && read_added_roots(options->ca_file, &network->added_roots, err) < 0))
		return -1;
	for (size_t i = 0; i < network->rule_count; i++)
		if (!host_is_local(&network->rules[i].host))
			return proxy_from_environment(network, err);
	return 0;
}

void network_free(struct network *network, struct network_options *options) {
	struct strlist *const lists[] = { &options->hosts, &options->requests, &options->host_ports,
		                              &options->pins,  &options->secrets,  &options->commands };
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		strlist_free(lists[i]);
	for (size_t i = 0; i < network->rule_count; i++) {
		free(network->rules[i].methods);
		free(network->rules[i].path);
	}
	for (size_t i = 0; i < network->secret_count; i++) {
		free(network->secrets[i].variable);
		free(network->secrets[i].given_host);
	}
	free(network->rules);
	free(network->pins);
	free(network->secrets);
	buffer_free(&network->added_roots);
	secrets_free_copy(&network->proxy.login);
	secrets_free_copy(&network->http_proxy.login);
}
