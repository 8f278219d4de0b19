#include "net/gateway/secrets/roots.h"

#include <string.h>

#include "base/io/file.h"
#include "base/text/base64.h"
#include "base/text/text.h"
#include "net/gateway/secrets/openssl.h"
#include "spec/layout.h"

enum { BUNDLE_MAX = 16 << 20, PEM_LINE = 64 };

static const char *const bundles[] = { LAYOUT_SYSTEM_ROOTS };

void roots_add(struct roots *roots, const void *der, size_t size) {
	roots->items = xgrow(roots->items, roots->count, sizeof *roots->items);
	roots->items[roots->count] = (struct buffer){ 0 };
	buffer_add(&roots->items[roots->count++], der, size);
}

size_t roots_add_pem(struct roots *roots, const struct buffer *text) {
	const size_t before = roots->count;
	BIO *source = xcheck(openssl.BIO_new_mem_buf(buffer_text(text), (int)text->size));
	char *kind, *header;
	unsigned char *der;
	long size;
	while (openssl.PEM_read_bio(source, &kind, &header, &der, &size)) {
		if (text_equal(kind, PEM_STRING_X509))
			roots_add(roots, der, (size_t)size);
		void *const parts[] = { kind, header, der };
		for (size_t i = 0; i < COUNT_OF(parts); i++)
			openssl.CRYPTO_free(parts[i], OPENSSL_FILE, OPENSSL_LINE);
	}
	openssl.BIO_free(source);
	openssl.ERR_clear_error();
	return roots->count - before;
}

int roots_add_hosts(struct roots *roots, struct error *err) {
	auto_buffer struct buffer text = { 0 };
	const char *path = getenv("SSL_CERT_FILE");
	for (size_t i = 0; i < COUNT_OF(bundles) && (!path || *path == '\0'); i++)
		path = access(bundles[i], R_OK) == 0 ? bundles[i] : NULL;
	if (!path)
		return 0;
	auto_close int fd = open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
	if (fd < 0 || file_read_all(fd, BUNDLE_MAX, &text) < 0) {
		error_host(err, "read the host's TLS roots in %s", path);
		return error_hint(err, "check SSL_CERT_FILE, or unset it");
	}
	roots_add_pem(roots, &text);
	return 0;
}

void roots_write_pem(const struct roots *roots, size_t first, struct buffer *out) {
	for (size_t i = first; i < roots->count; i++) {
		auto_free char *text = base64_encode(roots->items[i].data, roots->items[i].size);
		buffer_add_text(out, "-----BEGIN " PEM_STRING_X509 "-----\n");
		for (const char *line = text; *line != '\0'; line += strnlen(line, PEM_LINE)) {
			buffer_add(out, line, strnlen(line, PEM_LINE));
			buffer_add_text(out, "\n");
		}
		buffer_add_text(out, "-----END " PEM_STRING_X509 "-----\n");
	}
}

static void put_number(struct buffer *out, size_t size, uint64_t number) {
	while (size-- > 0)
		buffer_add(out, &(uint8_t){ (uint8_t)(number >> 8 * size) }, 1);
}

static void put_field(struct buffer *out, size_t length_size, const char *bytes, size_t size) {
	put_number(out, length_size, size);
	buffer_add(out, bytes, size);
}

/* Uses JKS because every JDK reads it, and OpenSSL 3.0 cannot mark a PKCS #12 entry as trusted for
 * Java. */
void roots_write_jks(const struct roots *roots, struct buffer *out) {
	enum { VERSION = 2, TRUSTED_CERTIFICATE = 2 };
	auto_buffer struct buffer signed_part = { 0 };
	unsigned char sum[SHA_DIGEST_LENGTH];
	for (const char *password = "changeit"; *password != '\0'; password++)
		put_number(&signed_part, 2, (uint64_t)*password);
	buffer_add_text(&signed_part, "Mighty Aphrodite"); /* The format's fixed salt. */
	const size_t start = signed_part.size;
	put_number(&signed_part, 4, 0xfeedfeed);
	put_number(&signed_part, 4, VERSION);
	put_number(&signed_part, 4, roots->count);
	for (size_t i = 0; i < roots->count; i++) {
		auto_free char *alias = xasprintf("root%zu", i);
		put_number(&signed_part, 4, TRUSTED_CERTIFICATE);
		put_field(&signed_part, 2, alias, strlen(alias));
		put_number(&signed_part, 8, 0); /* when it was added */
		put_field(&signed_part, 2, "X.509", strlen("X.509"));
		put_field(&signed_part, 4, roots->items[i].data, roots->items[i].size);
	}
	openssl.SHA1((const unsigned char *)signed_part.data, signed_part.size, sum);
	buffer_add(out, signed_part.data + start, signed_part.size - start);
	buffer_add(out, sum, sizeof sum);
}
