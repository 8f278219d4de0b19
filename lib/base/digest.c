#include "base/digest.h"

#include <sodium/utils.h>

void hasher_start(struct hasher *hasher) {
	crypto_hash_sha256_init(&hasher->state);
}

void hasher_add(struct hasher *hasher, const void *bytes, size_t size) {
	crypto_hash_sha256_update(&hasher->state, bytes, size);
}

struct digest hasher_finish(struct hasher *hasher) {
	unsigned char sum[crypto_hash_sha256_BYTES];
	struct digest digest;
	crypto_hash_sha256_final(&hasher->state, sum);
	sodium_bin2hex(digest.hex, sizeof digest.hex, sum, sizeof sum);
	return digest;
}

struct digest digest_of(const void *bytes, size_t size) {
	struct hasher hasher;
	hasher_start(&hasher);
	hasher_add(&hasher, bytes, size);
	return hasher_finish(&hasher);
}
