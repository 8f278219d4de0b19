/* vault.h: holds the run's secrets, and substitutes them for their placeholders in requests.
 * Runs in: the gateway. */
#pragma once

#include "net/gateway/http/head.h"
#include "spec/egress_log.h"
#include "spec/network.h"

struct vault {
	const struct network *network;
	int secret_helper; /* the socket to the secret helper; -1 if there is none, or it has exited */
	struct credential *credentials;
	size_t count;
	struct strlist forms; /* the encodings of every secret so far, for the scrubber */
};

enum substitution { SUBSTITUTION_DONE, SUBSTITUTION_PENDING, SUBSTITUTION_FAILED };

/* Takes the values of --secret from the environment. */
void vault_open(struct vault *vault, const struct network *network, int secret_helper);
/* If `request` holds the placeholder of a secret that is configured for `place`, returns the name
 * of that secret's variable; otherwise NULL. */
const char *vault_find_stand_in(const struct vault *vault, const struct destination *place,
                                const struct head *request);
/* Asks the secret helper for each --secret-cmd value that `request` needs and the vault lacks. */
void vault_fetch(struct vault *vault, const struct destination *place, const struct head *request);
/* Call after vault_fetch. Replaces the placeholders in `request` with the secrets. Leaves it
 * unchanged if a secret is still pending or could not be obtained. */
enum substitution vault_substitute(struct vault *vault, const struct destination *place,
                                   struct head *request, struct verdict *failure);
/* Call when the secret helper's socket is readable. */
void vault_handle_helper(struct vault *vault);
