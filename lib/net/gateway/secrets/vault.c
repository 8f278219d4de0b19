#include "net/gateway/secrets/vault.h"

#include <string.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/text/base64.h"
#include "base/text/text.h"
#include "net/gateway/secrets/scrub.h"
#include "net/gateway/secrets/secret_helper.h"

#define VALUE_LIFETIME (600 * SECOND)
#define TRY_INTERVAL (30 * SECOND)  /* For one secret and host. */
#define MINT_INTERVAL (10 * SECOND) /* For all together. */
enum { TRY_BURST = 3, MINT_BURST = 128, MINTED_MAX = 64, OLD_VALUES_MAX = 512, SWAPS_MAX = 8 };

_Static_assert((OLD_VALUES_MAX - MINT_BURST) * MINT_INTERVAL > 3600 * SECOND,
               "a program that provokes mints cannot get a value unscrubbed within an hour");
_Static_assert(NETWORK_SECRETS_MAX <= 32, "struct secrets_sent has a bit for each");

struct credential {
	const struct secret *secret;
	struct host_label host; /* the host that --secret-cmd produced the value for */
	char *value;
	uint64_t serial;
	int64_t answered_at; /* when the command last ended */
	bool is_fetching, is_rejected;
	struct rate tries;
	struct verdict failure;
};

static struct credential *add(struct vault *vault, const struct secret *secret) {
	vault->credentials = xgrow(vault->credentials, vault->count, sizeof *vault->credentials);
	vault->credentials[vault->count] = (struct credential){ .secret = secret };
	return &vault->credentials[vault->count++];
}

static bool is_scrubbed(const struct vault *vault, const char *value) {
	for (size_t i = 0; i < vault->count; i++)
		if (vault->credentials[i].value && text_equal(vault->credentials[i].value, value))
			return true;
	return strlist_has(&vault->old_values, value);
}

static void keep(struct vault *vault, struct credential *credential, const char *text) {
	char *value = xcheck(strndup(text, secrets_trim(text, strlen(text))));
	if (!is_scrubbed(vault, value))
		scrub_add_forms(&vault->forms, value);
	credential->value = value;
}

/* Takes the value out of use. It may still be valid, so it stays scrubbed until OLD_VALUES_MAX
 * others have followed it. */
static void retire(struct vault *vault, struct credential *credential) {
	if (!credential->value)
		return;
	strlist_remove(&vault->old_values, credential->value);
	strlist_adopt(&vault->old_values, credential->value);
	credential->value = NULL;
	if (vault->old_values.count <= OLD_VALUES_MAX)
		return;
	auto_free char *oldest = xstrdup(vault->old_values.items[0]);
	strlist_remove(&vault->old_values, oldest);
	if (!is_scrubbed(vault, oldest))
		scrub_remove_forms(&vault->forms, oldest);
}

void vault_open(struct vault *vault, const struct network *network, int secret_helper) {
	*vault = (struct vault){ .network = network, .secret_helper = secret_helper };
	if (network->http_proxy.login) /* A proxy's error page may quote the request. */
		scrub_add_forms(&vault->forms, network->http_proxy.login);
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

static bool is_old(const struct credential *credential, int64_t now) {
	return now - credential->answered_at >= VALUE_LIFETIME;
}

/* Returns a blank credential, or NULL if a limit forbids a mint. When the vault is full, it reuses
 * one whose value would have to be minted again anyway. */
static struct credential *make_room(struct vault *vault, const struct secret *secret, int64_t now) {
	if (vault->count < vault->network->secret_count + MINTED_MAX)
		return rate_take(&vault->mints, MINT_BURST, MINT_INTERVAL, now) ? add(vault, secret) : NULL;
	for (size_t i = 0; i < vault->count; i++) {
		struct credential *credential = &vault->credentials[i];
		if (credential->secret->command && !credential->is_fetching && is_old(credential, now) &&
		    rate_take(&vault->mints, MINT_BURST, MINT_INTERVAL, now)) {
			retire(vault, credential);
			*credential = (struct credential){ .secret = secret };
			return credential;
		}
	}
	return NULL;
}

/* The credential for which the command is to run now, or NULL. When a rate limit holds a mint back,
 * the last value or failure stands. */
static struct credential *choose_for_minting(struct vault *vault, const struct secret *secret,
                                             const struct destination *place, int64_t now) {
	struct credential *known = find(vault, secret, place);
	if (!known) {
		struct credential *added = make_room(vault, secret, now);
		if (added) {
			added->host = host_label(place);
			added->tries = (struct rate){ now + TRY_INTERVAL }; /* This is its first try. */
		}
		return added;
	}
	const bool is_due = !known->value || known->is_rejected || is_old(known, now);
	return is_due && !known->is_fetching &&
	               rate_take(&known->tries, TRY_BURST, TRY_INTERVAL, now) &&
	               rate_take(&vault->mints, MINT_BURST, MINT_INTERVAL, now)
	           ? known
	           : NULL;
}

void vault_fetch(struct vault *vault, const struct destination *place, const struct head *request,
                 int64_t now) {
	for (size_t i = 0; i < vault->network->secret_count; i++) {
		const struct secret *secret = &vault->network->secrets[i];
		if (!secret->command || !is_wanted(secret, place, request))
			continue;
		struct credential *credential = choose_for_minting(vault, secret, place, now);
		if (!credential)
			continue;
		const struct secret_request order = { (size_t)(credential - vault->credentials), i,
			                                  *place };
		retire(vault, credential);
		credential->is_fetching = true;
		if (send(vault->secret_helper, &order, sizeof order, MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
			fail(credential, "could not be started");
	}
}

enum substitution vault_substitute(struct vault *vault, const struct destination *place,
                                   struct head *request, struct secrets_sent *sent,
                                   struct verdict *failure) {
	const struct credential *wanted[NETWORK_SECRETS_MAX];
	size_t count = 0;
	*sent = (struct secrets_sent){ .serial = vault->serial };
	for (size_t i = 0; i < vault->network->secret_count; i++) {
		if (!is_wanted(&vault->network->secrets[i], place, request))
			continue;
		const struct credential *credential = find(vault, &vault->network->secrets[i], place);
		if (credential && credential->is_fetching)
			return SUBSTITUTION_PENDING;
		if (!credential || !credential->value) {
			*failure = credential ? credential->failure
			                      : verdict_of(REASON_TOO_MANY,
			                                   "%d minted secrets in use, or 6 new ones a minute",
			                                   MINTED_MAX);
			return SUBSTITUTION_FAILED;
		}
		wanted[count++] = credential;
		sent->secrets |= UINT32_C(1) << i;
	}
	unsigned swaps = 0;
	for (size_t i = 0; i < count; i++)
		for (size_t field = 0; field < request->values.count; field++)
			swap_field(wanted[i], request, field, &swaps);
	return SUBSTITUTION_DONE;
}

void vault_reject(struct vault *vault, const struct destination *place, struct secrets_sent sent) {
	for (size_t i = 0; i < vault->network->secret_count; i++) {
		struct credential *credential = sent.secrets & UINT32_C(1) << i
		                                    ? find(vault, &vault->network->secrets[i], place)
		                                    : NULL;
		if (credential && credential->serial <= sent.serial)
			credential->is_rejected = true;
	}
}

void vault_handle_helper(struct vault *vault, int64_t now) {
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
	credential->is_fetching = credential->is_rejected = false;
	credential->answered_at = now;
	credential->serial = ++vault->serial;
	if (answer.has_value)
		keep(vault, credential, answer.text);
	else
		fail(credential, answer.text);
}
