#include "sandbox/root/store.h"

#include <inttypes.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/file.h>
#include <sys/statfs.h>

#include "base/clock.h"
#include "base/io/file.h"
#include "base/io/remove.h"
#include "base/io/state.h"
#include "base/text/text.h"

#define ENTRY_PREFIX "at-"
enum { KEPT_ENTRIES = 8 };

/* Local file systems that an overlay takes as a lower layer. */
static bool suits_an_overlay(int folder) {
	enum { ZFS_MAGIC = 0x2fc12fc1 };
	static const uint32_t kinds[] = { EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
		                              F2FS_SUPER_MAGIC, TMPFS_MAGIC,     OVERLAYFS_SUPER_MAGIC,
		                              ZFS_MAGIC };
	struct statfs info;
	if (fstatfs(folder, &info) < 0)
		return false;
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if ((uint32_t)info.f_type == kinds[i])
			return true;
	return false;
}

/* Under sudo, HOME may be another user's, and a service's may be /nonexistent. */
static bool is_in_own_folder(const char *path) {
	auto_free char *folder = xstrdup(path);
	struct stat info;
	while (stat(folder, &info) < 0 && *folder != '\0')
		*strrchr(folder, '/') = '\0';
	return *folder != '\0' && info.st_uid == geteuid();
}

char *layer_store_open(const char *name, int *store) {
	struct error err = { 0 };
	auto_free char *state = state_path();
	auto_close int fd = state_open(name, false, &err);
	if (state && err.errnum == ENOENT && is_in_own_folder(state))
		fd = state_open(name, true, &err);
	if (fd < 0 || !suits_an_overlay(fd))
		return NULL;
	*store = take_fd(&fd);
	return xasprintf("%s/%s", state, name);
}

static int lock_entry(int store, const char *name, int operation) {
	auto_close int entry = openat(store, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	return entry < 0 || flock(entry, operation | LOCK_NB) < 0 ? -1 : take_fd(&entry);
}

int layer_store_find(int store, const char *key, char name[NAME_MAX + 1]) {
	const ssize_t length = readlinkat(store, key, name, NAME_MAX);
	if (length < 0)
		return -1;
	name[length] = '\0';
	return lock_entry(store, name, LOCK_SH);
}

int layer_store_lock(int store) {
	return lock_entry(store, ".", LOCK_EX);
}

/* The index goes first, so that an entry that is half removed is never used. */
static void remove_entry(int store, const char *name) {
	auto_close int entry = lock_entry(store, name, LOCK_EX);
	if (entry >= 0 && (unlinkat(entry, LAYER_INDEX, 0) == 0 || errno == ENOENT))
		remove_tree(store, name);
}

/* The names of the entries sort by age. */
static void remove_old_entries(int store) {
	struct dirent **names = NULL;
	const int count = scandirat(store, ".", &names, NULL, alphasort);
	for (int i = count - 1, entries = 0; i >= 0; i--)
		if (text_starts_with(names[i]->d_name, ENTRY_PREFIX) && ++entries > KEPT_ENTRIES)
			remove_entry(store, names[i]->d_name);
	for (int i = 0; i < count; i++) {
		if (faccessat(store, names[i]->d_name, F_OK, 0) < 0 && errno == ENOENT)
			unlinkat(store, names[i]->d_name, 0); /* A link to a removed entry. */
		free(names[i]);
	}
	free(names);
}

bool layer_store_add(int store, const char *key, bool (*fill)(int entry, const void *context),
                     const void *context) {
	auto_free char *name = xasprintf(ENTRY_PREFIX "%020" PRId64, clock_read(CLOCK_REALTIME));
	if (mkdirat(store, name, 0700) < 0)
		return false;
	auto_close int entry = openat(store, name, O_PATH | O_CLOEXEC);
	if (!fill(entry, context)) {
		remove_tree(store, name);
		return false;
	}
	unlinkat(store, key, 0);
	const bool is_linked = symlinkat(name, store, key) == 0;
	remove_old_entries(store);
	return is_linked;
}
