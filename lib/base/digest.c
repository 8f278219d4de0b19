#include "base/digest.h"

#define OPENSSL_SUPPRESS_DEPRECATED /* Only the old interface can take a hash over halfway. */
#include <dlfcn.h>
#include <errno.h>
#include <openssl/sha.h>
#include <sodium/utils.h>
#include <string.h>

/* OpenSSL uses the CPU's own instructions, and is several times as fast. Loading it takes as long
 * as libsodium does over half of this. */
enum { WORTH_LOADING = 1 << 20 };

static void *find_in_openssl(const char *name) {
	void *library = dlopen("libcrypto.so.3", RTLD_LAZY);
	return library ? dlsym(library, name) : NULL;
}

/* NULL until that much has been hashed, or if there is no OpenSSL. */
static __typeof__(SHA256_Update) *find_fast_update(size_t size) {
	static __typeof__(SHA256_Update) *update;
	static size_t hashed;
	if (hashed < WORTH_LOADING && (hashed += size) >= WORTH_LOADING)
		*(void **)&update = find_in_openssl("SHA256_Update");
	return update;
}

void hasher_start(struct hasher *hasher) {
	crypto_hash_sha256_init(&hasher->state);
}

void hasher_add(struct hasher *hasher, const void *bytes, size_t size) {
	crypto_hash_sha256_state *state = &hasher->state;
	const unsigned char *next = bytes;
	__typeof__(SHA256_Update) *update = find_fast_update(size);
	if (update && size >= 2 * SHA256_CBLOCK) {
		const size_t to_block = SHA256_CBLOCK - state->count / 8 % SHA256_CBLOCK;
		const size_t blocks = (size - to_block) / SHA256_CBLOCK * SHA256_CBLOCK;
		SHA256_CTX context = { .md_len = SHA256_DIGEST_LENGTH };
		crypto_hash_sha256_update(state, next, to_block);
		memcpy(context.h, state->state, sizeof context.h);
		update(&context, next + to_block, blocks);
		memcpy(state->state, context.h, sizeof context.h);
		state->count += 8 * (uint64_t)blocks;
		next += to_block + blocks;
		size -= to_block + blocks;
	}
	crypto_hash_sha256_update(state, next, size);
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

int digest_sha1(const unsigned char *bytes, size_t size, unsigned char *sum) {
	__typeof__(SHA1) *sha1;
	*(void **)&sha1 = find_in_openssl("SHA1");
	if (sha1 && sha1(bytes, size, sum))
		return 0;
	errno = ELIBACC;
	return -1;
}
