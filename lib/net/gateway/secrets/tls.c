#include "net/gateway/secrets/tls.h"

#include <string.h>

#include "base/io/file.h"
#include "spec/egress_log.h"

int tls_prepare(struct tls *tls, const struct network *network, const char *run_id,
                struct error *err) {
	if (!network_adds_roots(network))
		return 0;
	if (openssl_load(err) < 0 || roots_add_hosts(&tls->roots, err) < 0)
		return -1;
	tls->host_count = tls->roots.count;
	if (network->added_roots.size > 0 && roots_add_pem(&tls->roots, &network->added_roots) == 0) {
		error_set(err, ERROR_USAGE, "the certificate in the --ca-file is damaged");
		return error_hint(err, "openssl x509 -in FILE shows what is wrong");
	}
	if (tls->roots.count == 0) {
		error_set(err, ERROR_HOST, "this host has no TLS roots, so no server could be verified");
		return error_hint(err, "install ca-certificates, set SSL_CERT_FILE, or give --ca-file");
	}
	tls->trusted_count = tls->roots.count;
	return network_ends_tls(network) ? authority_create(&tls->authority, run_id, &tls->roots, err)
	                                 : 0;
}

int tls_publish(const struct tls *tls, const struct fd_list *files, struct error *err) {
	for (size_t file = 0; file < files->count; file++) {
		auto_buffer struct buffer bytes = { 0 };
		if (file == ROOTS_JAVA)
			roots_write_jks(&tls->roots, &bytes);
		else
			roots_write_pem(&tls->roots, file == ROOTS_ADDED ? tls->host_count : 0, &bytes);
		if (file_write_all(files->fds[file], bytes.data, bytes.size) < 0)
			return error_host(err, "give the sandbox its TLS roots");
	}
	return 0;
}

static SSL_CTX *make_context(void) {
	SSL_CTX *context = xcheck(openssl.SSL_CTX_new(openssl.TLS_method()));
	openssl.SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
	openssl.SSL_CTX_ctrl(context, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_2_VERSION, NULL);
	openssl.SSL_CTX_ctrl(context, SSL_CTRL_MODE, SSL_MODE_RELEASE_BUFFERS, NULL);
	openssl.SSL_CTX_ctrl(context, SSL_CTRL_SET_SESS_CACHE_MODE, SSL_SESS_CACHE_OFF, NULL);
	openssl.SSL_CTX_set_num_tickets(context, 0);
	return context;
}

static SSL *make_session(SSL_CTX *context) {
	SSL *session = xcheck(openssl.SSL_new(context));
	openssl.SSL_set_bio(session, xcheck(openssl.BIO_new(openssl.BIO_s_mem())),
	                    xcheck(openssl.BIO_new(openssl.BIO_s_mem())));
	return session;
}

static int choose_protocol(SSL *session, const unsigned char **chosen, unsigned char *chosen_size,
                           const unsigned char *offered, unsigned size, void *context) {
	bool has_http2 = false;
	(void)session, (void)context;
	for (struct reader list = { offered, size }, name; reader_field(&list, 1, &name);) {
		if (name.left == strlen("http/1.1") && memcmp(name.next, "http/1.1", name.left) == 0) {
			*chosen = name.next;
			*chosen_size = (unsigned char)name.left;
			return SSL_TLSEXT_ERR_OK;
		}
		has_http2 |= name.left == 2 && memcmp(name.next, "h2", 2) == 0;
	}
	return has_http2 ? SSL_TLSEXT_ERR_ALERT_FATAL : SSL_TLSEXT_ERR_NOACK;
}

SSL *tls_accept(struct tls *tls, const struct destination *place) {
	if (!tls->as_server) {
		tls->as_server = make_context();
		openssl.SSL_CTX_set_alpn_select_cb(tls->as_server, choose_protocol, NULL);
	}
	SSL *session = make_session(tls->as_server);
	openssl.SSL_set_accept_state(session);
	if (authority_certify(&tls->authority, place, session))
		return session;
	openssl.SSL_free(session);
	return NULL;
}

static SSL_CTX *make_client_context(const struct tls *tls) {
	SSL_CTX *context = make_context();
	X509_STORE *store = openssl.SSL_CTX_get_cert_store(context);
	openssl.SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
	openssl.X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
	for (size_t i = 0; i < tls->trusted_count; i++) {
		const unsigned char *der = (const unsigned char *)tls->roots.items[i].data;
		X509 *root = openssl.d2i_X509(NULL, &der, (long)tls->roots.items[i].size);
		if (root)
			openssl.X509_STORE_add_cert(store, root);
		openssl.X509_free(root);
	}
	return context;
}

SSL *tls_connect(struct tls *tls, const struct destination *place) {
	struct host_label host = host_label(place);
	if (!tls->as_client)
		tls->as_client = make_client_context(tls);
	SSL *session = make_session(tls->as_client);
	openssl.SSL_set_connect_state(session);
	openssl.SSL_set_hostflags(session, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
	if (openssl.SSL_set1_host(session, host.text) == 1 &&
	    (*place->name == '\0' || openssl.SSL_ctrl(session, SSL_CTRL_SET_TLSEXT_HOSTNAME,
	                                              TLSEXT_NAMETYPE_host_name, host.text) == 1))
		return session;
	openssl.SSL_free(session);
	return NULL;
}

void tls_feed(SSL *session, struct reader received) {
	openssl.BIO_write(openssl.SSL_get_rbio(session), received.next, (int)received.left);
}

int tls_read(SSL *session, void *bytes, size_t size) {
	openssl.ERR_clear_error();
	const int count = openssl.SSL_read(session, bytes, (int)size);
	if (count > 0)
		return count;
	const int code = openssl.SSL_get_error(session, count);
	return code == SSL_ERROR_WANT_READ     ? 0
	       : code == SSL_ERROR_ZERO_RETURN ? TLS_CLOSED
	                                       : TLS_FAILED;
}

bool tls_write(SSL *session, const void *bytes, size_t size) {
	return openssl.SSL_write(session, bytes, (int)size) > 0;
}

size_t tls_drain(SSL *session, void *bytes, size_t size) {
	const int count = openssl.BIO_read(openssl.SSL_get_wbio(session), bytes, (int)size);
	return count > 0 ? (size_t)count : 0;
}

const char *tls_failure(const SSL *session) {
	const long code = openssl.SSL_get_verify_result(session);
	if (ERR_GET_REASON(openssl.ERR_peek_error()) == SSL_R_NO_APPLICATION_PROTOCOL)
		return VERDICT_HTTP2;
	return code == X509_V_OK ? openssl_reason() : openssl.X509_verify_cert_error_string(code);
}
