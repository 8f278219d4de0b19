#include "image/tarball.h"

#include <string.h>

#include "base/cancel.h"
#include "base/io/file.h"
#include "base/text/text.h"

enum { CHUNK_SIZE = 1 << 17, BLOCK_SIZE = 512, TRAILER_MAX = 64 << 20 };

/* libarchive does not verify gzip's CRC. So if no digest covers the file, zlib inflates it as
 * well. */
static void check_gzip(struct tarball *tarball, size_t size) {
	enum { GZIP_ONLY = MAX_WBITS + 16 };
	unsigned char dropped[32768];
	z_stream *gzip = &tarball->gzip;
	if (tarball->gzip_state == GZIP_UNKNOWN)
		tarball->gzip_state =
			!tarball->wanted_plain && size >= 2 && memcmp(tarball->chunks, "\x1f\x8b", 2) == 0 &&
					libarchive.inflateInit2_(gzip, GZIP_ONLY, ZLIB_VERSION, sizeof *gzip) == Z_OK
				? GZIP_IN_MEMBER
				: GZIP_NONE;
	gzip->next_in = (unsigned char *)tarball->chunks;
	gzip->avail_in = (unsigned)size;
	while (gzip->avail_in > 0 && (tarball->gzip_state == GZIP_IN_MEMBER ||
	                              (tarball->gzip_state == GZIP_BETWEEN && *gzip->next_in != 0))) {
		gzip->next_out = dropped;
		gzip->avail_out = sizeof dropped;
		const int outcome = libarchive.inflate(gzip, Z_NO_FLUSH);
		tarball->gzip_state = outcome == Z_OK ? GZIP_IN_MEMBER
		                      : outcome == Z_STREAM_END && libarchive.inflateReset(gzip) == Z_OK
		                          ? GZIP_BETWEEN
		                          : GZIP_DAMAGED;
	}
	gzip->next_out = NULL;
}

static la_ssize_t read_packed(struct archive *stream, void *context, const void **bytes) {
	struct tarball *tarball = context;
	const ssize_t size = cancel_signal() ? -1 : read(tarball->fd, tarball->chunks, CHUNK_SIZE);
	(void)stream;
	if (size <= 0)
		return size;
	check_gzip(tarball, (size_t)size);
	if (tarball->wanted_packed)
		hasher_add(&tarball->packed, tarball->chunks, (size_t)size);
	tarball->reporter->done += (uint64_t)size;
	tarball->reporter->show(tarball->reporter);
	*bytes = tarball->chunks;
	return size;
}

/* Some tools do not pad a layer's last block, so this appends zeroes. The layer's digest still
 * detects truncation. */
static la_ssize_t read_plain(struct archive *tar, void *context, const void **bytes) {
	static const char padding[3 * BLOCK_SIZE];
	struct tarball *tarball = context;
	char *chunk = tarball->chunks + CHUNK_SIZE;
	const ssize_t size =
		tarball->is_padded ? 0 : libarchive.read_data(tarball->stream, chunk, CHUNK_SIZE);
	(void)tar;
	if (size == 0 && tarball->wanted_plain && !tarball->is_padded) {
		tarball->is_padded = true;
		*bytes = padding;
		return sizeof padding;
	}
	if (size <= 0 || cancel_signal())
		return size == 0 ? 0 : -1;
	hasher_add(&tarball->plain, chunk, (size_t)size);
	size_t filled = (size_t)size;
	while (filled > 0 && chunk[filled - 1] == '\0')
		filled--;
	if (filled > 0)
		tarball->data_end = tarball->plain_size + filled;
	tarball->plain_size += (uint64_t)size;
	*bytes = chunk;
	return size;
}

static int refuse(const struct tarball *tarball, const char *reason, struct error *err) {
	reason = reason ?: libarchive.error_string(tarball->stream);
	if (!reason && tarball->tar)
		reason = libarchive.error_string(tarball->tar);
	error_set(err, ERROR_IO, "%.200s is truncated, damaged or no tar archive: %.200s",
	          tarball->name, reason ?: "it cannot be read");
	return error_hint(
		err, "fetch it again; it may be plain, or compressed with gzip, zstd, xz or bzip2");
}

int tarball_open(struct tarball *tarball, struct error *err) {
	struct archive_entry *whole;
	if (libarchive_load(err) < 0)
		return -1;
	tarball->chunks = xrealloc(NULL, 2, CHUNK_SIZE);
	hasher_start(&tarball->packed);
	hasher_start(&tarball->plain);
	tarball->stream = libarchive_new_stream();
	if (libarchive.read_open(tarball->stream, tarball, NULL, read_packed, NULL) != ARCHIVE_OK ||
	    libarchive.read_next_header(tarball->stream, &whole) != ARCHIVE_OK)
		return refuse(tarball, NULL, err);
	tarball->tar = xcheck(libarchive.read_new());
	libarchive.read_support_format_tar(tarball->tar);
	if (libarchive.read_open(tarball->tar, tarball, NULL, read_plain, NULL) != ARCHIVE_OK)
		return refuse(tarball, NULL, err);
	return 0;
}

/* ARCHIVE_WARN is accepted: it reports a name outside the locale's encoding, whose bytes are
 * kept. */
int tarball_next(struct tarball *tarball, struct archive_entry **entry, struct error *err) {
	const int outcome = libarchive.read_next_header(tarball->tar, entry);
	if (outcome == ARCHIVE_EOF)
		return 0;
	if ((outcome != ARCHIVE_OK && outcome != ARCHIVE_WARN) || !libarchive.entry_pathname(*entry))
		return refuse(tarball, NULL, err);
	return 1;
}

int tarball_copy(struct tarball *tarball, int file, int64_t size, struct error *err) {
	const void *bytes;
	size_t count;
	la_int64_t offset;
	int outcome;
	while ((outcome = libarchive.read_data_block(tarball->tar, &bytes, &count, &offset)) ==
	       ARCHIVE_OK) {
		if (offset < 0 || offset > size || count > (uint64_t)(size - offset))
			return refuse(tarball, "a file is longer than it says", err);
		if (lseek(file, offset, SEEK_SET) < 0 || file_write_all(file, bytes, count) < 0)
			return error_errno(err, ERROR_IO, "write the image");
	}
	if (outcome != ARCHIVE_EOF)
		return refuse(tarball, NULL, err);
	return ftruncate(file, size) < 0 ? error_errno(err, ERROR_IO, "write the image") : 0;
}

int tarball_finish(struct tarball *tarball, struct digest *plain, struct error *err) {
	const uint64_t end = (uint64_t)libarchive.read_header_position(tarball->tar);
	const void *rest;
	ssize_t size;
	while ((size = read_plain(NULL, tarball, &rest)) > 0 && tarball->plain_size < end + TRAILER_MAX)
		;
	if (size != 0)
		return refuse(tarball, size < 0 ? NULL : "much follows its end", err);
	while (read_packed(NULL, tarball, &rest) > 0)
		;
	*plain = hasher_finish(&tarball->plain);
	if ((tarball->wanted_packed &&
	     !text_equal(tarball->wanted_packed, hasher_finish(&tarball->packed).hex)) ||
	    (tarball->wanted_plain && !text_equal(tarball->wanted_plain, plain->hex)))
		return refuse(tarball, "its digest is not the one that the image gives", err);
	if (!tarball->wanted_plain && tarball->plain_size < end + BLOCK_SIZE)
		return refuse(tarball, "its end is missing", err);
	if (!tarball->wanted_plain && tarball->data_end > end)
		return refuse(tarball, "more follows its end", err);
	if (tarball->gzip_state == GZIP_DAMAGED || tarball->gzip_state == GZIP_IN_MEMBER)
		return refuse(tarball, "its checksum is wrong", err);
	return 0;
}

void tarball_close(struct tarball *tarball) {
	drop_archive(&tarball->tar);
	drop_archive(&tarball->stream);
	if (tarball->gzip_state > GZIP_NONE)
		libarchive.inflateEnd(&tarball->gzip);
	free(tarball->chunks);
}
