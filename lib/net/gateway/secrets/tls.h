/* tls.h: both halves of a TLS connection that the gateway ends. Runs in: the gateway.
 * A session touches no socket: endpoint.c feeds it and drains it. */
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

/* These return NULL on failure. The second verifies that its peer is `place`. */
SSL *tls_accept(struct tls *tls, const struct destination *place);
SSL *tls_connect(struct tls *tls, const struct destination *place);

enum { TLS_CLOSED = -1, TLS_FAILED = -2 };

void tls_feed(SSL *session, struct reader received);
/* Also drives the handshake. Returns 0 when it needs to be fed. */
int tls_read(SSL *session, void *bytes, size_t size);
must_check bool tls_write(SSL *session, const void *bytes, size_t size);
/* Takes what is to be sent. */
size_t tls_drain(SSL *session, void *bytes, size_t size);
/* Right after TLS_FAILED: why. */
const char *tls_failure(const SSL *session);
