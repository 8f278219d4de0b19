#include "net/gateway/secrets/vault.h"

#include <string.h>
#include <sys/socket.h>

#include "base/text/base64.h"
#include "base/text/text.h"
#include "net/gateway/secrets/scrub.h"
#include "net/gateway/secrets/secret_helper.h"

enum { MINTED_MAX = 64, TRIES_MAX = 3, SWAPS_MAX = 8 };

struct credential {
	const struct secret *secret;
	struct host_label host; /* the host that --secret-cmd produced the value for */
	char *value;
	bool is_fetching;
	unsigned tries;
	struct verdict failure;
};

static struct credential *add(struct vault *vault, const struct secret *secret) {
	vault->credentials = xgrow(vault->credentials, vault->count, sizeof *vault->credentials);
	vault->credentials[vault->count] = (struct credential){ .secret = secret };
	return &vault->credentials[vault->count++];
}

static void keep(struct vault *vault, struct credential *credential, const char *value) {
	credential->value = xcheck(strndup(value, secrets_trim(value, strlen(value))));
	scrub_add_forms(&vault->forms, credential->value);
}

void vault_open(struct vault *vault, const struct network *network, int secret_helper) {
	*vault = (struct vault){ .network = network, .secret_helper = secret_helper };
	for (size_t i = 0; i < network->secret_count; i++) {
		const struct secret *secret = &network->secrets[i];
		const char *value = secret->command ? NULL : getenv(secret->variable);
		if (value)
			keep(vault, add(vault, secret), value);
	}
}

/* Puts a header field's value in `plain`, decoding Basic credentials. Returns whether the field
 * held Basic credentials. Host is skipped, so that no secret is ever substituted there. */
static bool decode_field(const struct head *request, size_t field, struct buffer *plain) {
	static const char scheme[] = "Basic ";
	const char *value = request->values.items[field];
	if (strcasecmp(request->names.items[field], "Host") == 0)
		return false;
	if (strncasecmp(value, scheme, strlen(scheme)) == 0 &&
	    base64_decode(value + strlen(scheme) + strspn(value + strlen(scheme), " "), plain))
		return true;
	buffer_add_text(plain, value);
	return false;
}

static bool is_wanted(const struct secret *secret, const struct destination *place,
                      const struct head *request) {
	for (size_t i = 0; i < request->values.count && secrets_cover(secret, place); i++) {
		auto_buffer struct buffer plain = { 0 };
		decode_field(request, i, &plain);
		if (strstr(buffer_text(&plain), secret->stand_in))
			return true;
	}
	return false;
}

/* Replaces the placeholder with the secret in one field. `swaps` counts replacements up to
 * SWAPS_MAX per request, because a secret may be far longer than its placeholder. */
static void swap_field(const struct credential *credential, struct head *request, size_t field,
                       unsigned *swaps) {
	auto_buffer struct buffer plain = { 0 }, swapped = { 0 };
	const bool is_basic = decode_field(request, field, &plain);
	const char *stand_in = credential->secret->stand_in, *rest = buffer_text(&plain);
	for (const char *found; *swaps < SWAPS_MAX && (found = strstr(rest, stand_in)); ++*swaps) {
		buffer_printf(&swapped, "%.*s%s", (int)(found - rest), rest, credential->value);
		rest = found + strlen(stand_in);
	}
	if (swapped.size == 0)
		return;
	buffer_add_text(&swapped, rest);
	auto_free char *login = is_basic ? base64_encode(swapped.data, swapped.size) : NULL;
	free(request->values.items[field]);
	request->values.items[field] = login ? xasprintf("Basic %s", login) : xstrdup(swapped.data);
}

const char *vault_find_stand_in(const struct vault *vault, const struct destination *place,
                                const struct head *request) {
	for (size_t i = 0; i < vault->network->secret_count; i++)
		if (is_wanted(&vault->network->secrets[i], place, request))
			return vault->network->secrets[i].variable;
	return NULL;
}

static struct credential *find(const struct vault *vault, const struct secret *secret,
                               const struct destination *place) {
	for (struct credential *known = vault->credentials;
	     known && known < vault->credentials + vault->count; known++)
		if (known->secret == secret &&
		    (!secret->command || text_equal(known->host.text, host_label(place).text)))
			return known;
	return NULL;
}

static void fail(struct credential *credential, const char *cause) {
	credential->is_fetching = false;
	credential->failure =
		verdict_of(REASON_SECRET_COMMAND, "%s %s", credential->secret->variable, cause);
}

void vault_fetch(struct vault *vault, const struct destination *place, const struct head *request) {
	for (size_t i = 0; i < vault->network->secret_count; i++) {
		const struct secret *secret = &vault->network->secrets[i];
		if (!secret->command || !is_wanted(secret, place, request))
			continue;
		struct credential *credential = find(vault, secret, place);
		if (!credential && vault->count < vault->network->secret_count + MINTED_MAX) {
			credential = add(vault, secret);
			credential->host = host_label(place);
		}
		if (!credential || credential->value || credential->is_fetching ||
		    credential->tries == TRIES_MAX)
			continue;
		const struct secret_request order = { (size_t)(credential - vault->credentials), i,
			                                  *place };
		credential->tries++;
		credential->is_fetching = true;
		if (send(vault->secret_helper, &order, sizeof order, MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
			fail(credential, "could not be started");
	}
}

enum substitution vault_substitute(struct vault *vault, const struct destination *place,
                                   struct head *request, struct verdict *failure) {
	const struct credential *wanted[NETWORK_SECRETS_MAX];
	size_t count = 0;
	for (size_t i = 0; i < vault->network->secret_count; i++) {
		if (!is_wanted(&vault->network->secrets[i], place, request))
			continue;
		const struct credential *credential = find(vault, &vault->network->secrets[i], place);
		if (credential && credential->is_fetching)
			return SUBSTITUTION_PENDING;
		if (!credential || !credential->value) {
			*failure = credential ? credential->failure
			                      : verdict_of(REASON_TOO_MANY, "%d minted secrets", MINTED_MAX);
			return SUBSTITUTION_FAILED;
		}
		wanted[count++] = credential;
	}
	unsigned swaps = 0;
	for (size_t i = 0; i < count; i++)
		for (size_t field = 0; field < request->values.count; field++)
			swap_field(wanted[i], request, field, &swaps);
	return SUBSTITUTION_DONE;
}

void vault_handle_helper(struct vault *vault) {
	struct secret_reply answer;
	if (read(vault->secret_helper, &answer, sizeof answer) != sizeof answer ||
	    answer.ticket >= vault->count) {
		for (size_t i = 0; i < vault->count; i++)
			if (vault->credentials[i].is_fetching)
				fail(&vault->credentials[i], "was lost");
		vault->secret_helper = -1;
		return;
	}
	struct credential *credential = &vault->credentials[answer.ticket];
	credential->is_fetching = false;
	if (answer.has_value)
		keep(vault, credential, answer.text);
	else
		fail(credential, answer.text);
}
