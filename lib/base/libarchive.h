/* libarchive.h: libarchive's functions, loaded on first use, since linking it and all that it needs
 * would slow every start. Runs in: `image import`, and a supervisor that boots a VM.
 */
#pragma once

#include <archive.h>
#include <archive_entry.h>
#include <zlib.h>

#include "base/buffer.h"
#include "base/error.h"

/* clang-format off */
#define LIBARCHIVE_FUNCTIONS(X) \
	X(entry_filetype) X(entry_hardlink) X(entry_mtime) X(entry_mtime_nsec) X(entry_pathname) \
	X(entry_perm) X(entry_size) X(entry_symlink) X(error_string) \
	X(read_data) X(read_data_block) X(read_free) X(read_header_position) X(read_new) \
	X(read_next_header) X(read_open) X(read_open_memory) X(read_support_filter_bzip2) \
	X(read_support_filter_gzip) X(read_support_filter_xz) X(read_support_filter_zstd) \
	X(read_support_filter_lz4) X(read_support_format_raw) X(read_support_format_tar) \
	X(entry_free) X(entry_new) X(entry_set_mode) X(entry_set_nlink) X(entry_set_pathname) \
	X(entry_set_rdev) X(entry_set_size) X(write_close) X(write_data) X(write_free) \
	X(write_header) X(write_new) X(write_open) X(write_set_format_cpio_newc)
#define LIBARCHIVE_MEMBER(name) __typeof__(archive_##name) *(name);
#define ZLIB_FUNCTIONS(X) X(compress) X(compressBound) X(inflate) X(inflateEnd) X(inflateInit2_) X(inflateReset)
#define ZLIB_MEMBER(name) __typeof__(name) *(name);
/* clang-format on */

struct libarchive {
	LIBARCHIVE_FUNCTIONS(LIBARCHIVE_MEMBER)
	ZLIB_FUNCTIONS(ZLIB_MEMBER) /* resolved in the zlib that libarchive links */
};

extern struct libarchive libarchive;

int libarchive_load(struct error *err);
/* Returns an unopened reader for one raw stream, plain or compressed with bzip2, gzip, lz4, xz or
 * zstd. */
struct archive *libarchive_new_stream(void);
/* Decompresses `bytes` and appends the result. Uncompressed input is appended unchanged. */
int libarchive_expand(const char *bytes, size_t size, size_t limit, struct buffer *into,
                      struct error *err);

static inline void drop_archive(struct archive **archive) {
	if (*archive)
		libarchive.read_free(*archive);
}

#define auto_archive __attribute__((cleanup(drop_archive)))
