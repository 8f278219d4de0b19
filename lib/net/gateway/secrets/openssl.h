/* openssl.h: OpenSSL's functions, loaded with dlopen(3) on first use. Linking the library would
 * make every start a fifth slower.
 * Runs in: the gateway, and the child that checks packaged files. */
#pragma once

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "base/error.h"

/* clang-format off */
#define OPENSSL_FUNCTIONS(X) \
	X(ASN1_INTEGER_set_uint64) X(BIO_free) X(BIO_new) X(BIO_new_mem_buf) X(BIO_read) X(BIO_s_mem) \
	X(BIO_write) X(CRYPTO_free) X(ERR_clear_error) X(ERR_peek_error) X(ERR_reason_error_string) \
	X(EVP_Digest) X(EVP_md5) \
	X(EVP_PKEY_Q_keygen) X(EVP_sha256) X(OPENSSL_init_ssl) X(PEM_read_bio) X(SHA1) \
	X(SSL_CTX_ctrl) X(SSL_CTX_get_cert_store) X(SSL_CTX_new) X(SSL_CTX_set_alpn_select_cb) \
	X(SSL_CTX_set_num_tickets) X(SSL_CTX_set_options) X(SSL_CTX_set_verify) X(SSL_ctrl) \
	X(SSL_free) X(SSL_get_error) X(SSL_get_rbio) X(SSL_get_verify_result) X(SSL_get_wbio) \
	X(SSL_is_init_finished) X(SSL_new) X(SSL_read) X(SSL_set1_host) X(SSL_set_accept_state) \
	X(SSL_set_bio) X(SSL_set_connect_state) X(SSL_set_hostflags) X(SSL_shutdown) \
	X(SSL_use_PrivateKey) X(SSL_use_certificate) X(SSL_write) X(TLS_method) X(X509V3_EXT_nconf) \
	X(X509V3_set_ctx) X(X509_EXTENSION_free) X(X509_NAME_add_entry_by_txt) X(X509_STORE_add_cert) \
	X(X509_STORE_set_flags) X(X509_add_ext) X(X509_free) X(X509_get_serialNumber) \
	X(X509_get_subject_name) X(X509_getm_notAfter) X(X509_getm_notBefore) X(X509_gmtime_adj) \
	X(X509_new) X(X509_set_issuer_name) X(X509_set_pubkey) X(X509_set_version) X(X509_sign) \
	X(X509_verify_cert_error_string) X(d2i_X509) X(i2d_X509)
#define OPENSSL_MEMBER(name) __typeof__(name) *(name);
/* clang-format on */

struct openssl {
	OPENSSL_FUNCTIONS(OPENSSL_MEMBER)
};

extern struct openssl openssl;

/* Opens libssl and reads the host's OpenSSL configuration, so call it before confine_gateway. */
int openssl_load(struct error *err);
/* Why the last call failed. */
const char *openssl_reason(void);
