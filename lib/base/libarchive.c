#include "base/libarchive.h"

#include <dlfcn.h>

#define LIBRARY "libarchive.so.13"
#define RESOLVE(name) &&(*(void **)&libarchive.name = dlsym(library, "archive_" #name))
#define RESOLVE_ZLIB(name) &&(*(void **)&libarchive.name = dlsym(library, #name))

struct libarchive libarchive;

int libarchive_load(struct error *err) {
	void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_LOCAL);
	if (library LIBARCHIVE_FUNCTIONS(RESOLVE) ZLIB_FUNCTIONS(RESOLVE_ZLIB))
		return 0;
	error_set(err, ERROR_HOST, "cannot load libarchive: %s", dlerror());
	return error_hint(err, "install " LIBRARY ", which Debian has in libarchive13");
}

struct archive *libarchive_new_stream(void) {
	struct archive *stream = xcheck(libarchive.read_new());
	libarchive.read_support_filter_bzip2(stream);
	libarchive.read_support_filter_gzip(stream);
	libarchive.read_support_filter_lz4(stream);
	libarchive.read_support_filter_xz(stream);
	libarchive.read_support_filter_zstd(stream);
	libarchive.read_support_format_raw(stream);
	return stream;
}

int libarchive_expand(const char *bytes, size_t size, size_t limit, struct buffer *into,
                      struct error *err) {
	if (libarchive_load(err) < 0)
		return -1;
	auto_archive struct archive *stream = libarchive_new_stream();
	struct archive_entry *entry;
	char chunk[65536];
	ssize_t got = -1;
	if (libarchive.read_open_memory(stream, bytes, size) == ARCHIVE_OK &&
	    libarchive.read_next_header(stream, &entry) == ARCHIVE_OK)
		while (into->size <= limit && (got = libarchive.read_data(stream, chunk, sizeof chunk)) > 0)
			buffer_add(into, chunk, (size_t)got);
	if (got == 0)
		return 0;
	return error_set(err, ERROR_IO, "cannot decompress it: %s",
	                 libarchive.error_string(stream) ?: "it is too large");
}
