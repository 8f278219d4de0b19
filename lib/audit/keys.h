/* keys.h: the Ed25519 keys that sign an audit log, in the PEM files that OpenSSL also reads.
 * Runs in: the supervisor, `keygen` and `verify`. */
#pragma once

#include <sodium/crypto_sign_ed25519.h>

#include "base/digest.h"
#include "base/error.h"

enum { KEYS_SIGNATURE_SIZE = 2 * crypto_sign_ed25519_BYTES + 1 }; /* in hexadecimal */

struct secret_key {
	unsigned char bytes[crypto_sign_ed25519_SECRETKEYBYTES];
};

struct public_key {
	unsigned char bytes[crypto_sign_ed25519_PUBLICKEYBYTES];
};

/* Writes `path` and `path`.pub. Fails if either exists. */
int keys_generate(const char *path, struct error *err);
/* Refuses a file that others may read. */
int keys_read_secret(const char *path, struct secret_key *key, struct error *err);
int keys_read_public(const char *path, struct public_key *key, struct error *err);
void keys_wipe(struct secret_key *key);

void keys_sign(const struct secret_key *key, struct digest part,
               char signature[KEYS_SIGNATURE_SIZE]);
bool keys_check(const struct public_key *key, struct digest part, const char *signature);
