/* authority.h: the run's own certificate authority. Runs in: the gateway, and its keys never leave
 * that process. */
#pragma once

#include "base/host.h"
#include "net/gateway/secrets/openssl.h"
#include "net/gateway/secrets/roots.h"

struct authority {
	EVP_PKEY *key, *leaf_key;
	X509 *certificate;
	uint64_t serial;
};

/* Adds its certificate to `roots`. */
int authority_create(struct authority *authority, const char *run_id, struct roots *roots,
                     struct error *err);
/* Issues a certificate for `place`, and makes `session` present it. */
must_check bool authority_certify(struct authority *authority, const struct destination *place,
                                  SSL *session);
