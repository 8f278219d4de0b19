/* roots.h: lists of root certificates, and the files in which a program's TLS clients find them.
 * Runs in: the gateway. Only certificates are taken from a PEM file, never a private key stored in
 * the same file. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Kept as DER: decoding a host's whole list takes longer than a run's set-up. */
struct roots {
	struct buffer *items;
	size_t count;
};

void roots_add(struct roots *roots, const void *der, size_t size);
/* Adds the certificates in `text`, and returns how many it found. */
size_t roots_add_pem(struct roots *roots, const struct buffer *text);
/* Adds the host's roots: those in the caller's SSL_CERT_FILE, or else the distribution's bundle. */
int roots_add_hosts(struct roots *roots, struct error *err);

/* Writes the certificates from index `first` onwards, as PEM. */
void roots_write_pem(const struct roots *roots, size_t first, struct buffer *out);
/* Writes all of the certificates as a Java key store. */
void roots_write_jks(const struct roots *roots, struct buffer *out);
