#include "audit/keys.h"

#include <sodium/utils.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "base/io/file.h"

enum { KEY_SIZE = 32, FILE_MAX = 1024, ALPHABET = sodium_base64_VARIANT_ORIGINAL };

/* A key's DER encoding (RFC 8410) is a fixed prefix followed by the 32 key bytes. Key material
 * stays on the stack, where it can be wiped before init is forked. */
struct form {
	const char *label, *start;
	size_t start_size;
	mode_t mode;
};

static const struct form secret_form = {
	"PRIVATE KEY", "\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20", 16, 0600
};
static const struct form public_form = { "PUBLIC KEY",
	                                     "\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00", 12,
	                                     0644 };

static int write_key(const char *path, const struct form *form, const unsigned char *key,
                     struct error *err) {
	unsigned char der[16 + KEY_SIZE];
	char encoded[sodium_base64_ENCODED_LEN(sizeof der, ALPHABET)];
	memcpy(der, form->start, form->start_size);
	memcpy(der + form->start_size, key, KEY_SIZE);
	sodium_bin2base64(encoded, sizeof encoded, der, form->start_size + KEY_SIZE, ALPHABET);
	auto_close int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, form->mode);
	if (fd >= 0 &&
	    dprintf(fd, "-----BEGIN %s-----\n%s\n-----END %s-----\n", form->label, encoded,
	            form->label) > 0 &&
	    fsync(fd) == 0)
		return 0;
	error_errno(err, ERROR_IO, "write the key %s", path);
	if (fd >= 0)
		unlink(path);
	return error_hint(err, "name a new file, in a folder that you can write to");
}

int keys_generate(const char *path, struct error *err) {
	auto_free char *public_path = xasprintf("%s.pub", path);
	unsigned char seed[KEY_SIZE];
	struct secret_key secret;
	struct public_key public;
	if (getrandom(seed, sizeof seed, 0) != sizeof seed)
		return error_host(err, "get random bytes");
	crypto_sign_ed25519_seed_keypair(public.bytes, secret.bytes, seed);
	if (write_key(path, &secret_form, seed, err) < 0)
		return -1;
	if (write_key(public_path, &public_form, public.bytes, err) == 0)
		return 0;
	unlink(path);
	return -1;
}

static bool decode(const char *text, const struct form *form, unsigned char *key) {
	auto_free char *begin = xasprintf("-----BEGIN %s-----", form->label);
	const char *body = strstr(text, begin);
	unsigned char der[16 + KEY_SIZE] = { 0 };
	size_t size = 0;
	if (!body)
		return false;
	body += strlen(begin);
	const bool is_key = sodium_base642bin(der, sizeof der, body, strcspn(body, "-"), " \r\n", &size,
	                                      NULL, ALPHABET) == 0 &&
	                    size == form->start_size + KEY_SIZE &&
	                    memcmp(der, form->start, form->start_size) == 0;
	memcpy(key, der + form->start_size, KEY_SIZE);
	sodium_memzero(der, sizeof der);
	return is_key;
}

static int read_key(const char *path, const struct form *form, unsigned char *key,
                    struct error *err) {
	auto_close int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	char text[FILE_MAX] = "";
	struct stat info;
	if (fd < 0 || fstat(fd, &info) < 0 || pread(fd, text, sizeof text - 1, 0) < 0) {
		error_errno(err, ERROR_IO, "read the key %s", path);
		return error_hint(err, "make one with agentrun keygen FILE");
	}
	const bool is_key = decode(text, form, key);
	sodium_memzero(text, sizeof text);
	if (!is_key) {
		error_set(err, ERROR_USAGE, "%.300s holds no Ed25519 %s", path, form->label);
		return error_hint(err, "of agentrun keygen's two files, --audit-key takes FILE, and verify "
		                       "--key takes FILE.pub");
	}
	if (form == &public_form || !(info.st_mode & (S_IRWXG | S_IRWXO)))
		return 0;
	error_set(err, ERROR_USAGE, "others than its owner can use the key %.300s", path);
	return error_hint(err, "chmod 600 %.300s", path);
}

int keys_read_secret(const char *path, struct secret_key *key, struct error *err) {
	unsigned char seed[KEY_SIZE];
	struct public_key unused;
	const int outcome = read_key(path, &secret_form, seed, err);
	if (outcome == 0)
		crypto_sign_ed25519_seed_keypair(unused.bytes, key->bytes, seed);
	sodium_memzero(seed, sizeof seed);
	return outcome;
}

int keys_read_public(const char *path, struct public_key *key, struct error *err) {
	return read_key(path, &public_form, key->bytes, err);
}

void keys_wipe(struct secret_key *key) {
	sodium_memzero(key, sizeof *key);
}

/* The prefix separates domains: a log signature is not valid for anything else that the key
 * signs. */
static char *message_for(struct digest part) {
	return xasprintf("agentrun-log-1 %s", part.hex);
}

void keys_sign(const struct secret_key *key, struct digest part,
               char signature[KEYS_SIGNATURE_SIZE]) {
	auto_free char *message = message_for(part);
	unsigned char bytes[crypto_sign_ed25519_BYTES];
	crypto_sign_ed25519_detached(bytes, NULL, (unsigned char *)message, strlen(message),
	                             key->bytes);
	sodium_bin2hex(signature, KEYS_SIGNATURE_SIZE, bytes, sizeof bytes);
}

bool keys_check(const struct public_key *key, struct digest part, const char *signature) {
	auto_free char *message = message_for(part);
	unsigned char bytes[crypto_sign_ed25519_BYTES] = { 0 };
	return sodium_hex2bin(bytes, sizeof bytes, signature, strlen(signature), NULL, NULL, NULL) ==
	           0 &&
	       crypto_sign_ed25519_verify_detached(bytes, (unsigned char *)message, strlen(message),
	                                           key->bytes) == 0;
}
