#include "net/gateway/secrets/authority.h"

/* A leaf is issued for each connection. The authority cannot be replaced, since programs load their
 * roots once, so it outlasts any sandbox. */
enum { HOUR = 3600, LEAF_LIFETIME = 366 * 24 * HOUR, AUTHORITY_LIFETIME = 10 * LEAF_LIFETIME };

struct extension {
	const char *name, *value;
};

static EVP_PKEY *make_key(void) {
	return openssl.EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256");
}

static bool extend(X509 *certificate, X509 *issuer, const struct extension *extensions) {
	X509V3_CTX context = { 0 };
	bool is_whole = true;
	openssl.X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
	for (const struct extension *row = extensions; row->name && is_whole; row++) {
		X509_EXTENSION *made = openssl.X509V3_EXT_nconf(NULL, &context, row->name, row->value);
		is_whole = made && openssl.X509_add_ext(certificate, made, -1);
		openssl.X509_EXTENSION_free(made);
	}
	return is_whole;
}

/* The first certificate issued is the authority's own, and is self-signed. */
static X509 *issue(struct authority *authority, const char *name, EVP_PKEY *key,
                   const struct extension *extensions) {
	X509 *certificate = xcheck(openssl.X509_new());
	X509 *issuer = authority->certificate ? authority->certificate : certificate;
	const long lifetime = authority->certificate ? LEAF_LIFETIME : AUTHORITY_LIFETIME;
	if (key && openssl.X509_set_version(certificate, X509_VERSION_3) &&
	    openssl.ASN1_INTEGER_set_uint64(openssl.X509_get_serialNumber(certificate),
	                                    ++authority->serial) &&
	    openssl.X509_gmtime_adj(openssl.X509_getm_notBefore(certificate), -HOUR) &&
	    openssl.X509_gmtime_adj(openssl.X509_getm_notAfter(certificate), lifetime) &&
	    openssl.X509_NAME_add_entry_by_txt(openssl.X509_get_subject_name(certificate), "CN",
	                                       MBSTRING_ASC, (const unsigned char *)name, -1, -1, 0) &&
	    openssl.X509_set_issuer_name(certificate, openssl.X509_get_subject_name(issuer)) &&
	    openssl.X509_set_pubkey(certificate, key) && extend(certificate, issuer, extensions) &&
	    openssl.X509_sign(certificate, authority->key, openssl.EVP_sha256()))
		return certificate;
	openssl.X509_free(certificate);
	return NULL;
}

int authority_create(struct authority *authority, const char *run_id, struct roots *roots,
                     struct error *err) {
	static const struct extension extensions[] = {
		{ "basicConstraints", "critical,CA:TRUE,pathlen:0" },
		{ "keyUsage", "critical,keyCertSign,cRLSign" },
		{ "subjectKeyIdentifier", "hash" },
		{ 0 },
	};
	auto_free char *name = xasprintf("agentrun %s", run_id);
	unsigned char *der = NULL;
	authority->key = make_key();
	authority->certificate = issue(authority, name, authority->key, extensions);
	const int size = authority->certificate ? openssl.i2d_X509(authority->certificate, &der) : -1;
	if (size < 0)
		return error_set(err, ERROR_HOST, "cannot make the run's authority: %s", openssl_reason());
	roots_add(roots, der, (size_t)size);
	openssl.CRYPTO_free(der, OPENSSL_FILE, OPENSSL_LINE);
	return 0;
}

bool authority_certify(struct authority *authority, const struct destination *place, SSL *session) {
	auto_buffer struct buffer names = { 0 };
	if (*place->name != '\0')
		buffer_printf(&names, "DNS:%s%s", place->name, place->address.family ? "," : "");
	if (place->address.family)
		buffer_printf(&names, "IP:%s", address_format(&place->address).text);
	const struct extension extensions[] = {
		{ "basicConstraints", "critical,CA:FALSE" }, { "keyUsage", "critical,digitalSignature" },
		{ "extendedKeyUsage", "serverAuth" },        { "authorityKeyIdentifier", "keyid" },
		{ "subjectAltName", buffer_text(&names) },   { 0 },
	};
	if (!authority->leaf_key)
		authority->leaf_key = make_key();
	X509 *leaf = issue(authority, "agentrun gateway", authority->leaf_key, extensions);
	const bool is_set = leaf && openssl.SSL_use_certificate(session, leaf) == 1 &&
	                    openssl.SSL_use_PrivateKey(session, authority->leaf_key) == 1;
	openssl.X509_free(leaf);
	return is_set;
}
