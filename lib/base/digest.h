/* digest.h: SHA-256, in the hexadecimal form that the result carries. */
#pragma once

#include <sodium/crypto_hash_sha256.h>
#include <stddef.h>

struct digest {
	char hex[2 * crypto_hash_sha256_BYTES + 1]; /* empty when nothing was hashed */
};

struct hasher {
	crypto_hash_sha256_state state;
};

void hasher_start(struct hasher *hasher);
void hasher_add(struct hasher *hasher, const void *bytes, size_t size);
struct digest hasher_finish(struct hasher *hasher);
struct digest digest_of(const void *bytes, size_t size);
/* Only for git's checksums: writes 20 bytes to `sum`. Fails with ELIBACC without OpenSSL. */
int digest_sha1(const unsigned char *bytes, size_t size, unsigned char *sum);
