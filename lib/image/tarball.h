/* tarball.h: reads the entries of a tar file that may be compressed, and checks that it is whole.
 * Runs in: `image import`. The file is hostile. */
#pragma once

#include "base/digest.h"
#include "base/libarchive.h"

/* Reports an import's progress. `total` is 0 if it is not known. */
struct import_progress {
	void (*show)(const struct import_progress *reporter);
	void *context;
	const char *step;
	uint64_t done, total; /* bytes */
};

struct tarball {
	int fd;
	const char *name; /* for errors */
	struct import_progress *reporter;
	/* The expected SHA-256, in hex, of the file as stored and once decompressed; each may be
	 * NULL. */
	const char *wanted_packed, *wanted_plain;

	struct archive *stream, *tar;
	struct hasher packed, plain;
	uint64_t plain_size;
	uint64_t data_end; /* just past the last plain byte that is not zero */
	z_stream gzip;
	enum { GZIP_UNKNOWN, GZIP_NONE, GZIP_IN_MEMBER, GZIP_BETWEEN, GZIP_DAMAGED } gzip_state;
	bool is_padded;
	char *chunks;
};

int tarball_open(struct tarball *tarball, struct error *err);
/* Returns 1 with an entry, or 0 at the end. */
int tarball_next(struct tarball *tarball, struct archive_entry **entry, struct error *err);
/* Writes the current entry's data to the new file `file`, and sets its length to `size`. */
int tarball_copy(struct tarball *tarball, int file, int64_t size, struct error *err);
/* Call after the last entry. Checks the end-of-archive marker and the digests, and sets *plain to
 * the digest of the uncompressed tar. */
int tarball_finish(struct tarball *tarball, struct digest *plain, struct error *err);
void tarball_close(struct tarball *tarball);
