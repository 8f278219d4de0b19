#include "base/io/stamps.h"

#include <sys/stat.h>

#include "base/clock.h"

struct stamp {
	uint64_t device, inode;
	int64_t changed_at;
};

/* Zeroed for a missing file. */
static struct stamp stamp_of(const char *path) {
	struct stat info;
	if (stat(path, &info) < 0)
		return (struct stamp){ 0 };
	return (struct stamp){ info.st_dev, info.st_ino,
		                   info.st_ctim.tv_sec * SECOND + info.st_ctim.tv_nsec };
}

struct digest stamps_digest(const struct strlist *paths) {
	struct hasher hasher;
	hasher_start(&hasher);
	for (size_t i = 0; i < paths->count; i++) {
		const struct stamp stamp = stamp_of(paths->items[i]);
		hasher_add(&hasher, &stamp, sizeof stamp);
	}
	return hasher_finish(&hasher);
}

bool stamps_are_settled(const struct strlist *paths, int64_t moment) {
	for (size_t i = 0; i < paths->count; i++) {
		const int64_t changed_at = stamp_of(paths->items[i]).changed_at;
		/* A time in the future is from before the clock was set back. */
		if (changed_at > moment - SECOND && changed_at <= clock_read(CLOCK_REALTIME))
			return false;
	}
	return true;
}
