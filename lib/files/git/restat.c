#include "files/git/restat.h"

#include <fcntl.h>
#include <string.h>

#include "base/cancel.h"
#include "base/io/beneath.h"
#include "base/io/file.h"
#include "base/path.h"

/* Roughly, the path components that may be looked up for one index. */
enum { STEPS_MAX = 10000000 };

/* Stats an entry's file, within a budget, so that a forged index cannot cause unbounded work.
 * Skipping an entry is harmless: its cached stat data stays stale. */
static bool stat_entry(int tree, const struct git_entry *entry, struct stat *info,
                       int64_t *budget) {
	*budget -= (int64_t)path_count_slashes(entry->path) + 4;
	return *budget > 0 && !cancel_is_pending() && path_is_plain(entry->path) &&
	       beneath_stat(tree, entry->path, info) == 0 && info->st_mode != 0;
}

void restat_for_sandbox(struct git_index *index, int host, int copy, unsigned id) {
	int64_t budget = STEPS_MAX;
	for (struct git_entry entry = { 0 }; git_index_next(index, &entry);) {
		struct stat original;
		if (entry.is_assumed_unchanged || !stat_entry(host, &entry, &original, &budget) ||
		    !git_index_matches(index, &entry, &original))
			continue;
		/* A copy has its original's size and mtime, unless it has been changed since. */
		struct stat info = original;
		if ((copy != host && !stat_entry(copy, &entry, &info, &budget)) ||
		    info.st_size != original.st_size ||
		    memcmp(&info.st_mtim, &original.st_mtim, sizeof info.st_mtim) != 0)
			continue;
		info.st_uid = info.st_gid = id;
		git_index_set_identity(index, &entry, &info);
	}
}

/* Stale entries that point into this sandbox are zeroed too: every sandbox numbers its inodes in
 * the same way, so such an entry could wrongly match a file in the next one. */
void restat_blank(struct git_index *index, int tree) {
	int64_t budget = STEPS_MAX;
	struct stat top = { 0 };
	fstat(tree, &top);
	for (struct git_entry entry = { 0 }; git_index_next(index, &entry);) {
		struct stat info;
		if (stat_entry(tree, &entry, &info, &budget) && git_index_matches(index, &entry, &info))
			git_index_set_identity(index, &entry, &(struct stat){ .st_mtim = info.st_mtim });
		else if (git_index_is_on_device(index, &entry, &top))
			git_index_set_identity(index, &entry, &(struct stat){ 0 });
	}
}

/* Whether the host's file has the entry's contents. If git rewrote a file with the same bytes, the
 * file was not applied and the host's copy has an older mtime, so the blob id is compared too. */
static bool is_same_file(const struct git_index *index, const struct git_entry *entry, int host,
                         const struct stat *info) {
	enum { READ_MAX_BYTES = 64 << 20 };
	const struct stat blank = { .st_mtim = info->st_mtim, .st_size = info->st_size };
	if (git_index_matches(index, entry, &blank))
		return true;
	auto_buffer struct buffer contents = { 0 };
	auto_close int fd = S_ISREG(info->st_mode) && info->st_size <= READ_MAX_BYTES
	                        ? beneath_open(host, entry->path, O_RDONLY)
	                        : -1;
	return fd >= 0 && file_read_all(fd, READ_MAX_BYTES, &contents) == 0 &&
	       git_index_has_blob(index, entry, &contents);
}

int restat_on_host(int folder, const char *name, int host) {
	auto_git_index struct git_index index = { 0 };
	auto_close int fd = beneath_open(folder, name, O_RDWR);
	struct stat own;
	if (!git_index_read(fd, &index) || fstat(fd, &own) < 0)
		return 0;
	/* Paths must strictly increase, so a forged index cannot have one file read many times. */
	char previous[PATH_MAX] = "";
	int64_t budget = STEPS_MAX;
	for (struct git_entry entry = { 0 }; git_index_next(&index, &entry);) {
		struct stat info;
		if (strcmp(entry.path, previous) <= 0)
			continue;
		memcpy(previous, entry.path, strlen(entry.path) + 1);
		if (git_index_is_blank(&index, &entry) && stat_entry(host, &entry, &info, &budget) &&
		    is_same_file(&index, &entry, host, &info))
			git_index_set_identity(&index, &entry, &info);
	}
	return git_index_write(&index, fd, &own) < 0 ? -1 : fdatasync(fd);
}
