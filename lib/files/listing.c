#include "files/listing.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/text.h"
#include "files/walk.h"

struct listing {
	struct file_records *files;
	const char *code_name;
	struct stat code; /* what now has that name; zeroed if nothing but a full folder does */
};

/* Keeps the first RESULT_LIST_MAX paths in sorted order, and counts the rest. */
static void keep(struct file_records *files, const char *path, enum change change,
                 const struct stat *info) {
	if (!files->items)
		files->items = xrealloc(NULL, RESULT_LIST_MAX, sizeof *files->items);
	size_t low = 0;
	for (size_t high = files->count; low < high;) {
		const size_t middle = (low + high) / 2;
		if (strcmp(files->items[middle].path, path) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	if (files->count == RESULT_LIST_MAX) {
		files->omitted++;
		if (low == RESULT_LIST_MAX)
			return;
		free(files->items[--files->count].path);
	}
	memmove(files->items + low + 1, files->items + low,
	        (files->count++ - low) * sizeof *files->items);
	const bool has_size = change != CHANGE_DELETED && S_ISREG(info->st_mode);
	files->items[low] = (struct file_record){
		.path = xstrdup(path),
		.change = change,
		.mode = info->st_mode,
		.bytes = has_size ? info->st_size : NOT_MEASURED,
	};
}

static void visit(void *context, const char *path, size_t length, const struct stat *info) {
	struct listing *listing = context;
	if (length >= PATH_MAX)
		listing->files->omitted++;
	else if (listing->code_name && text_equal(path, listing->code_name))
		listing->code = *info;
	else
		keep(listing->files, path, CHANGE_ADDED, info);
}

/* The walk found a regular file here, and nothing has run since. */
static int open_file(int top, const char *path, mode_t mode) {
	const struct open_how how = {
		.flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK,
		.resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS,
	};
	if (!(mode & S_IRUSR) && fchmodat(top, path, S_IRUSR, 0) < 0 && errno != EPERM)
		return -1;
	return (int)syscall(SYS_openat2, top, path, &how, sizeof how);
}

static int hash_file(int fd, struct digest *digest) {
	struct hasher hasher;
	char chunk[65536];
	ssize_t size;
	hasher_start(&hasher);
	while ((size = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof chunk))) > 0)
		hasher_add(&hasher, chunk, (size_t)size);
	*digest = hasher_finish(&hasher);
	return size < 0 ? -1 : 0;
}

static int judge_code(int top, const struct source *source, const struct listing *listing) {
	const struct stat *now = &listing->code;
	if (now->st_mode == 0) {
		keep(listing->files, source->name, CHANGE_DELETED, &(struct stat){ .st_mode = S_IFREG });
		return 0;
	}
	if (S_ISREG(now->st_mode) && (size_t)now->st_size == source->text.size) {
		auto_close int fd = open_file(top, source->name, now->st_mode);
		struct digest digest;
		if (fd < 0 || hash_file(fd, &digest) < 0)
			return -1;
		if (text_equal(digest.hex, digest_of(source->text.data, source->text.size).hex))
			return 0;
	}
	keep(listing->files, source->name, CHANGE_MODIFIED, now);
	return 0;
}

static int hash_files(int top, struct file_records *files, uint64_t disk_cap) {
	auto_free ino_t *inodes = xrealloc(NULL, files->count, sizeof *inodes);
	uint64_t holes_left = disk_cap; /* Stored bytes are within the cap already. */
	for (size_t i = 0; i < files->count; i++) {
		struct file_record *file = &files->items[i];
		inodes[i] = 0;
		if (file->bytes == NOT_MEASURED || (uint64_t)file->bytes > disk_cap)
			continue;
		auto_close int fd = open_file(top, file->path, file->mode);
		struct stat info;
		if (fd < 0 || fstat(fd, &info) < 0)
			return -1;
		inodes[i] = info.st_ino;
		size_t twin = 0;
		while (twin < i && inodes[twin] != info.st_ino)
			twin++;
		const int64_t stored = info.st_blocks * S_BLKSIZE;
		const uint64_t holes = info.st_size > stored ? (uint64_t)(info.st_size - stored) : 0;
		if (twin < i) {
			file->sha256 = files->items[twin].sha256;
		} else if (holes <= holes_left) {
			holes_left -= holes;
			if (hash_file(fd, &file->sha256) < 0)
				return -1;
		}
	}
	return 0;
}

int listing_make(int top, const struct source *source, uint64_t disk_cap,
                 struct file_records *files, struct error *err) {
	struct listing listing = { .files = files, .code_name = source->name };
	if (walk_tree(top, visit, &listing, err) < 0)
		return -1;
	if ((source->name && judge_code(top, source, &listing) < 0) ||
	    hash_files(top, files, disk_cap) < 0)
		return error_errno(err, ERROR_IO, "read the program's files");
	return 0;
}
