/* file.h: complete reads and writes. These return -1 with errno set, and leave the error message to
 * the caller, which knows the context. Paths are relative to `dir`, as in openat. */
#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/strlist.h"

/* Appends the rest of `fd`. EFBIG past `limit` bytes; EINTR once the run is cancelled. */
int file_read_all(int fd, size_t limit, struct buffer *into);
/* EIO if the file ends sooner. */
int file_read_exactly(int fd, char *bytes, size_t size, off_t at);
/* Replaces `into` with a file of /proc, /sys or the like. */
int file_load(int dir, const char *path, struct buffer *into);
/* Up to 4K of a regular file, as text; or NULL. The caller frees it. */
char *file_read_start(const char *path);
/* Loads a file with file_load and returns its text_field(); -1 also if it cannot be read. */
int64_t file_field(int dir, const char *path, const char *key);

int file_write_all(int fd, const char *bytes, size_t size);
/* One write to a kernel control file. */
printf_like(3) int file_control(int dir, const char *path, const char *format, ...);
/* Makes a new file, and the folders that lead to it. */
int file_create(int dir, const char *path, const void *bytes, size_t size);
/* As file_create, for an empty file. It usually needs just one mknodat call. */
int file_make_empty(int dir, const char *path);
/* As file_create, with the contents of the file `source`, and mode 0755. */
int file_copy_program(const char *source, int dir, const char *path);
/* Opens an empty anonymous file, which is freed when its last descriptor is closed. */
int file_open_nameless(void);
/* Opens an anonymous file that holds these bytes, at offset 0. */
int file_open_holding(const char *bytes, size_t size);
/* Makes a folder and the folders that lead to it, unless it exists. */
int file_make_folder(int dir, const char *path);

/* As realpath, but what `path` leads to need not exist. Each link on the way is added to `links`,
 * unless that is NULL. The caller frees the result. */
char *file_resolve(const char *path, struct strlist *links);

/* Closes every descriptor above 2, except those in `kept`. Entries of -1 there are ignored. */
int file_close_all_but(const int *kept, size_t count);

static inline bool file_is_same(const struct stat *a, const struct stat *b) {
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Lists a folder through a descriptor of its own, without following a final link. */
DIR *file_open_folder(int dir, const char *path);
/* The next entry, skipping "." and "..". At the end it returns NULL with errno 0. */
const struct dirent *file_next_entry(DIR *folder);

static inline void drop_folder(DIR **folder) {
	if (*folder)
		closedir(*folder);
}

#define auto_closedir __attribute__((cleanup(drop_folder)))
