#include "base/digest.h"

#include <dlfcn.h>
#include <errno.h>
#include <openssl/sha.h>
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

/* libsodium has no SHA-1. OpenSSL is loaded here because linking it would slow every start. */
int digest_sha1(const unsigned char *bytes, size_t size, unsigned char *sum) {
	void *library = dlopen("libcrypto.so.3", RTLD_LAZY);
	__typeof__(SHA1) *sha1;
	*(void **)&sha1 = library ? dlsym(library, "SHA1") : NULL;
	if (sha1 && sha1(bytes, size, sum))
		return 0;
	errno = ELIBACC;
	return -1;
}
