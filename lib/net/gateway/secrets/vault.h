/* vault.h: holds the run's secrets, and substitutes them for their placeholders in requests.
 * Runs in: the gateway. A --secret-cmd value is minted when a request needs it and there is none,
 * or it is 10 minutes old, or the server has rejected it. */
#pragma once

#include "net/gateway/http/head.h"
#include "net/gateway/rate.h"
#include "spec/egress_log.h"
#include "spec/network.h"

struct vault {
	const struct network *network;
	int secret_helper; /* the socket to the secret helper; -1 if there is none, or it has exited */
	struct credential *credentials;
	size_t count;
	struct rate mints;
	uint64_t serial;           /* of the latest minted value */
	struct strlist old_values; /* those that were replaced, oldest first */
	struct strlist forms;      /* the encodings of the current and old values, for the scrubber */
};

/* Which values a request carried. */
struct secrets_sent {
	uint32_t secrets; /* a bit for each of the network's secrets */
	uint64_t serial;  /* the vault's, at that time */
};

enum substitution { SUBSTITUTION_DONE, SUBSTITUTION_PENDING, SUBSTITUTION_FAILED };

/* Takes the values of --secret from the environment. */
void vault_open(struct vault *vault, const struct network *network, int secret_helper);
/* If `request` holds the placeholder of a secret that is configured for `place`, returns the name
 * of that secret's variable; otherwise NULL. */
const char *vault_find_stand_in(const struct vault *vault, const struct destination *place,
                                const struct head *request);
/* Asks the secret helper for each --secret-cmd value that `request` needs and that is missing or
 * stale, as far as the rate limits allow. */
void vault_fetch(struct vault *vault, const struct destination *place, const struct head *request,
                 int64_t now);
/* Call after vault_fetch. Replaces the placeholders in `request` with the secrets. Leaves it
 * unchanged if a secret is still pending or could not be obtained. */
enum substitution vault_substitute(struct vault *vault, const struct destination *place,
                                   struct head *request, struct secrets_sent *sent,
                                   struct verdict *failure);
/* Call when `place` answers 401. Makes the values in `sent` stale, but none minted since. */
void vault_reject(struct vault *vault, const struct destination *place, struct secrets_sent sent);
/* Call when the secret helper's socket is readable. */
void vault_handle_helper(struct vault *vault, int64_t now);
