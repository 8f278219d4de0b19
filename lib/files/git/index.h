/* index.h: reads git's index file, versions 2 to 4, as gitformat-index(5) describes it.
 * Runs in: the supervisor, on hostile bytes. No git is run: reading an index makes git start the
 * repository's own fsmonitor command. */
#pragma once

#include <limits.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/digest.h"
#include "base/reader.h"

struct git_index {
	struct buffer bytes;
	size_t id_size; /* size of an object id and of the checksum: 20 for SHA-1, 32 for SHA-256 */
	uint32_t version, count;
	bool is_split; /* most of its entries are in another file */
};

/* Starts zeroed. */
struct git_entry {
	char path[PATH_MAX];
	bool is_assumed_unchanged;
	size_t start, flags_at, name_at, end; /* offsets in the index */
	uint32_t number;
};

/* False if `fd` is -1, is unreadable or is not an index, or if the file or the total length of its
 * paths exceeds 256 MiB. */
must_check bool git_index_read(int fd, struct git_index *index);
/* The same for `size` bytes at `offset`. */
must_check bool git_index_read_part(int fd, off_t offset, off_t size, struct git_index *index);
/* Moves to the next entry, if there is one. */
must_check bool git_index_next(const struct git_index *index, struct git_entry *entry);
/* A hash of what is staged. It ignores the cached file times, which `git status` rewrites. */
struct digest git_index_digest(const struct git_index *index);
struct digest git_index_entry_digest(const struct git_index *index, const struct git_entry *entry);
/* As `git update-index --assume-unchanged` does, but in memory. */
void git_index_assume_unchanged(struct git_index *index, const struct git_entry *entry, bool on);
/* Whether the entry's cached times, size and inode are the file's. */
bool git_index_matches(const struct git_index *index, const struct git_entry *entry,
                       const struct stat *info);
bool git_index_is_on_device(const struct git_index *index, const struct git_entry *entry,
                            const struct stat *info);
/* Whether the entry has an mtime but no ctime or inode, as restat_blank leaves it. */
bool git_index_is_blank(const struct git_index *index, const struct git_entry *entry);
/* Whether `contents` hashes to the entry's blob id. */
bool git_index_has_blob(const struct git_index *index, const struct git_entry *entry,
                        const struct buffer *contents);
/* Caches the file's times, inode and owner. */
void git_index_set_identity(struct git_index *index, const struct git_entry *entry,
                            const struct stat *info);
/* Writes the index at the start of `fd`, with a new checksum and the mode and times of `model`. The
 * times matter because git compares the index's mtime with those of its entries. Returns -1 with
 * errno set. */
int git_index_write(struct git_index *index, int fd, const struct stat *model);
void git_index_free(struct git_index *index);

#define auto_git_index __attribute__((cleanup(git_index_free)))
