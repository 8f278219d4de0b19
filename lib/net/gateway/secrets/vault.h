/* vault.h: the run's secrets, and the swapping of their stand-ins. Runs in: the gateway. */
#pragma once

#include "net/gateway/http/head.h"
#include "spec/egress_log.h"
#include "spec/network.h"

struct vault {
	const struct network *network;
	int secret_helper; /* -1 if there is none, or it is gone */
	struct credential *credentials;
	size_t count;
	struct strlist forms; /* of every value so far, for scrub.h */
};

enum loan { LOAN_MADE, LOAN_PENDING, LOAN_FAILED };

/* Takes the values of --secret from the environment. */
void vault_open(struct vault *vault, const struct network *network, int secret_helper);
/* The variable of a secret of `place` whose stand-in is in `request`, or NULL. */
const char *vault_find_stand_in(const struct vault *vault, const struct destination *place,
                                const struct head *request);
/* Has the secrets that `request` needs minted, where they are not yet. */
void vault_order(struct vault *vault, const struct destination *place, const struct head *request);
/* After vault_order: swaps the stand-ins, unless a secret is still to come or could not be had. */
enum loan vault_lend(struct vault *vault, const struct destination *place, struct head *request,
                     struct verdict *failure);
/* Call when the secret_helper's socket is readable. */
void vault_handle_helper(struct vault *vault);
