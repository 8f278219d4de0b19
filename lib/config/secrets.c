#include "config/secrets.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/random.h>

#include "base/text/text.h"
#include "config/options.h"
#include "spec/layout.h"

static const struct {
	const char *name, *value;
} trust_variables[] = {
	{ "SSL_CERT_FILE", LAYOUT_ALL_ROOTS },
	{ "CURL_CA_BUNDLE", LAYOUT_ALL_ROOTS },
	{ "REQUESTS_CA_BUNDLE", LAYOUT_ALL_ROOTS },
	{ "PIP_CERT", LAYOUT_ALL_ROOTS },
	{ "GIT_SSL_CAINFO", LAYOUT_ALL_ROOTS },
	{ "AWS_CA_BUNDLE", LAYOUT_ALL_ROOTS },
	{ "CARGO_HTTP_CAINFO", LAYOUT_ALL_ROOTS },
	{ "DENO_CERT", LAYOUT_ADDED_ROOTS },
	{ "NODE_EXTRA_CA_CERTS", LAYOUT_ADDED_ROOTS },
	{ "NIX_SSL_CERT_FILE", LAYOUT_ALL_ROOTS },
	{ "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", LAYOUT_ALL_ROOTS },
	{ "HTTPLIB2_CA_CERTS", LAYOUT_ALL_ROOTS },
};

/* Whether `outer` has the first host of `inner`. */
static bool has_start_of(const struct host_pattern *outer, const struct host_pattern *inner) {
	auto_free char *name = xasprintf("%s%s", inner->is_wildcard ? "*." : "", inner->name);
	return host_matches_name(outer, name) || address_in_block(&inner->block.first, &outer->block);
}

static bool is_granted(const struct network *network, const struct host_pattern *host) {
	for (size_t i = 0; i < network->rule_count; i++) {
		const struct host_pattern *granted = &network->rules[i].host;
		if ((has_start_of(granted, host) || has_start_of(host, granted)) &&
		    (host->port == 0 || host_has_port(granted, host->port)))
			return true;
	}
	return false;
}

/* A variable has one stand-in, however many hosts it serves. */
static int choose_stand_in(const struct network *network, struct secret *secret,
                           struct error *err) {
	unsigned char noise[32];
	const struct network *known = network->twin ?: network;
	for (size_t i = 0; i < known->secret_count; i++) {
		if (text_equal(known->secrets[i].variable, secret->variable)) {
			memcpy(secret->stand_in, known->secrets[i].stand_in, sizeof secret->stand_in);
			return 0;
		}
	}
	if (getrandom(noise, sizeof noise, 0) != sizeof noise)
		return error_host(err, "make a stand-in for %s", secret->variable);
	snprintf(secret->stand_in, sizeof secret->stand_in, "agentrun_%.32s",
	         digest_of(noise, sizeof noise).hex);
	return 0;
}

static int refuse_form(const char *option, bool has_command, struct error *err) {
	error_set(err, ERROR_USAGE, "the value of --%s is not understood", option);
	return error_hint(err, has_command ? "write --secret-cmd 'NAME@HOST=COMMAND'"
	                                   : "export the value as NAME, and write --secret NAME@HOST");
}

static struct secret *add(struct network *network, const char *text, bool has_command,
                          struct error *err) {
	static const char letters[] = TEXT_ALNUM "_";
	const char *option = has_command ? "secret-cmd" : "secret";
	const char *at = text + strspn(text, letters), *end = strchrnul(text, '=');
	if (at == text || *at != '@' || (has_command ? *end == '\0' || end[1] == '\0' : *end != '\0')) {
		refuse_form(option, has_command, err);
		return NULL;
	}
	auto_free char *host = xcheck(strndup(at + 1, (size_t)(end - at - 1)));
	auto_free char *variable = xcheck(strndup(text, (size_t)(at - text)));
	struct secret secret = { .variable = variable, .command = has_command ? end + 1 : NULL };
	if (host_parse_pattern(option, host, &secret.host, err) < 0 ||
	    choose_stand_in(network, &secret, err) < 0)
		return NULL;
	if (!is_granted(network, &secret.host)) {
		error_set(err, ERROR_USAGE, "--%s names %.300s, which is not granted", option, host);
		error_hint(err, "add --allow-net '%.300s', or an --allow-http for it", host);
		return NULL;
	}
	if (network->secret_count == NETWORK_SECRETS_MAX) {
		error_set(err, ERROR_USAGE, "a run can have %d secrets", NETWORK_SECRETS_MAX);
		error_hint(err, "give it only those that it needs");
		return NULL;
	}
	secret.variable = xstrdup(variable);
	secret.given_host = xstrdup(host);
	network->secrets = xgrow(network->secrets, network->secret_count, sizeof secret);
	network->secrets[network->secret_count] = secret;
	return &network->secrets[network->secret_count++];
}

int secrets_add_variable(struct network *network, const char *text, struct error *err) {
	const struct secret *secret = add(network, text, false, err);
	if (!secret)
		return -1;
	const char *value = getenv(secret->variable);
	if (!value) { /* What stands there may be a value that a shell put in the name's place. */
		error_set(err, ERROR_USAGE, "the variable that --secret names for %.300s is not set",
		          secret->given_host);
		return error_hint(err, "export it first, and give its name without a $");
	}
	const char *fault = secrets_fault(value, secrets_trim(value, strlen(value)));
	if (!fault)
		return 0;
	error_set(err, ERROR_USAGE, "the secret %.100s %s", secret->variable, fault);
	return error_hint(err, "a secret is a token that fits in an HTTP header");
}

int secrets_add_command(struct network *network, const char *text, struct error *err) {
	return add(network, text, true, err) ? 0 : -1;
}

static bool holds_value(const char *text, const char *value) {
	return value && (strlen(value) < SECRET_DISTINCT_SIZE ? text_equal(text, value)
	                                                      : strstr(text, value) != NULL);
}

static int check_not_typed(struct request *request, const struct secret *secret, const char *value,
                           struct error *err) {
	bool is_typed = holds_value(buffer_text(&request->source.text), value);
	for (size_t i = 0; i < request->argv.count; i++)
		is_typed |= holds_value(request->argv.items[i], value);
	if (!is_typed)
		return 0;
	strlist_free(&request->argv); /* The result would show it. */
	error_set(err, ERROR_USAGE, "the value of the secret %.100s is in the command or the code",
	          secret->variable);
	return error_hint(err,
	                  "let the sandbox's shell expand it, in single quotes: -l sh -c '... $%.100s'",
	                  secret->variable);
}

/* An option's value reaches the result and the log, and a request's file the program. */
static int check_not_in_options(struct request *request, const struct secret *secret,
                                const char *value, struct error *err) {
	const char *found_in = NULL;
	for (const struct option_row *option = option_rows; option->name; option++) {
		auto_strlist struct strlist values = { 0 };
		if ((option->kind == OPTION_TEXT || option->kind == OPTION_LIST) &&
		    !text_has_word("env secret secret-cmd", " ", option->name))
			option_values(option, request, &values);
		for (size_t i = 0; i < values.count; i++) {
			if (holds_value(values.items[i], value)) {
				found_in = option->name;
				option_clear(option, request);
			}
		}
	}
	for (size_t i = 0; value && i < request->given_count; i++) {
		const struct buffer *bytes = &request->given[i].bytes;
		if (holds_value(request->given[i].path, value) || holds_value(buffer_text(bytes), value) ||
		    (strlen(value) >= SECRET_DISTINCT_SIZE &&
		     memmem(buffer_text(bytes), bytes->size, value, strlen(value))))
			found_in = "files";
	}
	if (!found_in)
		return 0;
	error_set(err, ERROR_USAGE, "the value of the secret %.100s is in %s%s", secret->variable,
	          text_equal(found_in, "files") ? "" : "--", found_in);
	return error_hint(err, "leave it out: the program finds a stand-in in %.100s",
	                  secret->variable);
}

static int check_not_passed(struct request *request, const struct secret *secret,
                            struct error *err) {
	const char *given = secret->command ? NULL : getenv(secret->variable);
	__attribute__((cleanup(secrets_free_copy))) char *value =
		given ? xcheck(strndup(given, secrets_trim(given, strlen(given)))) : NULL;
	const int in_options = check_not_in_options(request, secret, value, err);
	if (check_not_typed(request, secret, value, err) < 0 || in_options < 0)
		return -1;
	for (size_t i = 0; i < request->env.count; i++) {
		const char *entry = request->env.items[i];
		const int name = (int)strcspn(entry, "=");
		const bool is_same =
			text_starts_with(entry, secret->variable) && (size_t)name == strlen(secret->variable);
		const bool is_stand_in =
			request->session.is_started && text_equal(entry + name + 1, secret->stand_in);
		if (is_same ? is_stand_in : !holds_value(entry + name + 1, value))
			continue;
		error_set(err, ERROR_USAGE,
		          "the variable %.*s would hand over or replace the secret %.100s", name, entry,
		          secret->variable);
		return error_hint(err, "leave that -e out: the program finds a stand-in in %.100s",
		                  secret->variable);
	}
	return 0;
}

/* The caller's own value stays, but not an image's. */
static void point_at_roots(struct request *request) {
	for (size_t i = 0; i < COUNT_OF(trust_variables); i++) {
		const char *name = trust_variables[i].name, *value = request_variable(request, name);
		auto_free char *entry = xasprintf("%s=%s", name, value);
		if (*value == '\0' || strlist_has(&request->image.env, entry))
			request_set_variable(request, xasprintf("%s=%s", name, trust_variables[i].value));
	}
	const char *java = request_variable(request, "JAVA_TOOL_OPTIONS");
	request_set_variable(request, xasprintf("JAVA_TOOL_OPTIONS=-Djavax.net.ssl.trustStore=%s%s%s",
	                                        LAYOUT_JAVA_ROOTS, *java ? " " : "", java));
}

int secrets_check_command(struct request *request, struct error *err) {
	const struct network *network = &request->network;
	for (size_t i = 0; i < network->secret_count; i++)
		if (check_not_passed(request, &network->secrets[i], err) < 0)
			return -1;
	return 0;
}

int secrets_set_variables(struct request *request, struct error *err) {
	const struct network *network = &request->network;
	if (secrets_check_command(request, err) < 0)
		return -1;
	for (size_t i = 0; i < network->secret_count; i++)
		request_set_variable(request, xasprintf("%s=%s", network->secrets[i].variable,
		                                        network->secrets[i].stand_in));
	if (network_adds_roots(network))
		point_at_roots(request);
	return 0;
}
