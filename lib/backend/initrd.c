#include "backend/initrd.h"

#include <string.h>
#include <sys/stat.h>

#include "backend/self.h"
#include "base/io/file.h"
#include "init/guest/guest.h"

enum { CONSOLE_MAJOR = 5, CONSOLE_MINOR = 1 };

static void align(struct buffer *archive) {
	buffer_add(archive, "\0\0\0", -archive->size % 4);
}

/* Appends an entry in cpio's "newc" format. The kernel ignores the device numbers unless the entry
 * is a device. */
static void add(struct buffer *archive, const char *path, mode_t mode, const struct buffer *bytes) {
	const size_t size = bytes ? bytes->size : 0;
	const size_t fields[] = {
		archive->size,    mode, 0, 0, 1, 0, size, 0, 0, CONSOLE_MAJOR, CONSOLE_MINOR,
		strlen(path) + 1, 0
	};
	buffer_add_text(archive, "070701");
	for (size_t i = 0; i < COUNT_OF(fields); i++)
		buffer_printf(archive, "%08zX", fields[i]);
	buffer_add(archive, path, strlen(path) + 1);
	align(archive);
	buffer_add(archive, bytes ? buffer_text(bytes) : "", size);
	align(archive);
}

int initrd_make(const struct buffer *modules, struct buffer *archive, struct error *err) {
	static const char *const folders[] = { "/dev", "/run", SELF_FOLDER };
	auto_strlist struct strlist sources = { 0 }, targets = { 0 };
	for (size_t i = 0; i < COUNT_OF(folders); i++)
		add(archive, folders[i], S_IFDIR | 0755, NULL);
	add(archive, "/dev/console", S_IFCHR | 0600, NULL);
	add(archive, GUEST_MODULES, S_IFREG | 0600, modules);
	self_list(&sources, &targets);
	for (size_t i = 0; i < sources.count; i++) {
		auto_buffer struct buffer bytes = { 0 };
		if (file_load(AT_FDCWD, sources.items[i], &bytes) < 0)
			return error_host(err, "copy %s for the guest", sources.items[i]);
		add(archive, targets.items[i], S_IFREG | 0755, &bytes);
	}
	add(archive, "TRAILER!!!", 0, NULL);
	return 0;
}
