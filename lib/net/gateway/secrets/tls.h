/* tls.h: the client and server TLS sessions of a connection whose TLS the gateway terminates.
 * Runs in: the gateway. Sessions use memory BIOs; endpoint.c moves their bytes to and from the
 * sockets. */
#pragma once

#include "base/reader.h"
#include "net/gateway/secrets/authority.h"
#include "spec/network.h"
#include "spec/protocol.h"

struct tls {
	struct roots roots; /* the host's, those of --ca-file, and last the authority's */
	size_t host_count, trusted_count;
	struct authority authority;
	SSL_CTX *as_server, *as_client; /* made at first use */
};

/* Loads OpenSSL, if the run needs it. */
int tls_prepare(struct tls *tls, const struct network *network, const char *run_id,
                struct error *err);
/* Writes the roots that the program is to trust, into the files of enum roots_fd. */
int tls_publish(const struct tls *tls, const struct fd_list *files, struct error *err);

/* Both return NULL on failure. The session from tls_connect verifies that its peer is `place`. */
SSL *tls_accept(struct tls *tls, const struct destination *place);
SSL *tls_connect(struct tls *tls, const struct destination *place);

enum { TLS_CLOSED = -1, TLS_FAILED = -2 };

void tls_feed(SSL *session, struct reader received);
/* Also drives the handshake. Returns 0 when it needs more input from tls_feed. */
int tls_read(SSL *session, void *bytes, size_t size);
must_check bool tls_write(SSL *session, const void *bytes, size_t size);
/* Takes the encrypted bytes that the session wants to send. */
size_t tls_drain(SSL *session, void *bytes, size_t size);
/* The reason for the failure. Call it right after tls_read returns TLS_FAILED. */
const char *tls_failure(const SSL *session);
