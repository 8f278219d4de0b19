#include "backend/initrd.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "backend/self.h"
#include "base/io/file.h"
#include "base/libarchive.h"
#include "init/guest/guest.h"

enum { CONSOLE_MAJOR = 5, CONSOLE_MINOR = 1 };

static la_ssize_t append(struct archive *writer, void *archive, const void *bytes, size_t size) {
	(void)writer;
	buffer_add(archive, bytes, size);
	return (la_ssize_t)size;
}

static int fail(struct archive *writer, struct error *err) {
	return error_set(err, ERROR_HOST, "cannot write the guest's initrd: %s",
	                 libarchive.error_string(writer) ?: "libarchive gave no reason");
}

/* `bytes` is NULL for a folder, and for the console, which is the only device. */
static int add(struct archive *writer, const char *path, mode_t mode, const struct buffer *bytes,
               struct error *err) {
	const size_t size = bytes ? bytes->size : 0;
	struct archive_entry *entry = xcheck(libarchive.entry_new());
	libarchive.entry_set_pathname(entry, path);
	libarchive.entry_set_mode(entry, mode);
	libarchive.entry_set_nlink(entry, 1);
	libarchive.entry_set_size(entry, (la_int64_t)size);
	if (S_ISCHR(mode))
		libarchive.entry_set_rdev(entry, makedev(CONSOLE_MAJOR, CONSOLE_MINOR));
	const int outcome = libarchive.write_header(writer, entry);
	libarchive.entry_free(entry);
	if (outcome != ARCHIVE_OK || (size > 0 && libarchive.write_data(writer, bytes->data, size) < 0))
		return fail(writer, err);
	return 0;
}

static int add_all(struct archive *writer, const struct buffer *modules, struct error *err) {
	auto_strlist struct strlist sources = { 0 }, targets = { 0 };
	if (add(writer, "/dev", S_IFDIR | 0755, NULL, err) < 0 ||
	    add(writer, "/run", S_IFDIR | 0755, NULL, err) < 0 ||
	    add(writer, SELF_FOLDER, S_IFDIR | 0755, NULL, err) < 0 ||
	    add(writer, "/dev/console", S_IFCHR | 0600, NULL, err) < 0 ||
	    add(writer, GUEST_MODULES, S_IFREG | 0600, modules, err) < 0)
		return -1;
	self_list(&sources, &targets);
	for (size_t i = 0; i < sources.count; i++) {
		auto_buffer struct buffer bytes = { 0 };
		if (file_load(AT_FDCWD, sources.items[i], &bytes) < 0)
			return error_host(err, "copy %s for the guest", sources.items[i]);
		if (add(writer, targets.items[i], S_IFREG | 0755, &bytes, err) < 0)
			return -1;
	}
	return libarchive.write_close(writer) == ARCHIVE_OK ? 0 : fail(writer, err);
}

int initrd_make(const struct buffer *modules, struct buffer *archive, struct error *err) {
	if (libarchive_load(err) < 0)
		return -1;
	struct archive *writer = xcheck(libarchive.write_new());
	const bool is_open = libarchive.write_set_format_cpio_newc(writer) == ARCHIVE_OK &&
	                     libarchive.write_open(writer, archive, NULL, append, NULL) == ARCHIVE_OK;
	const int outcome = is_open ? add_all(writer, modules, err) : fail(writer, err);
	libarchive.write_free(writer);
	return outcome;
}
