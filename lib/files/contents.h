/* contents.h: hashes and copies the bytes of files.
 * Runs in: the supervisor. These return -1 with errno set, which is EINTR if a signal cancelled a
 * long read. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/digest.h"

/* Some bytes of an open file. */
struct span {
	int fd;
	int64_t offset, size;
};

/* What a file's SHA-256 is taken over. agentrun-changes(5) defines each. */
enum hash_method {
	HASH_BYTES,
	HASH_SPARSE,    /* its blocks that are not all zeroes, so that holes cost nothing */
	HASH_GIT_INDEX, /* its entries, so that `git status` does not change it */
};

/* What a path holds. */
struct file_state {
	mode_t mode; /* 0 if there is nothing */
	int64_t size;
	struct digest sha256; /* of a file or of a link's target, once hashed */
	enum hash_method method;
};

/* Reads the span, and writes it to `out` unless that is -1. Blocks of zeroes become holes, so `out`
 * must have no data past its current offset. `digest` may be NULL. Fails with EIO if the file ends
 * before the span does. Changes the file offset of `from.fd`. */
int contents_copy(struct span from, int out, enum hash_method method, struct digest *digest);
/* Fills the empty file `out` with the whole file `from`, sharing its blocks where that is possible.
 */
int contents_clone(int from, int64_t size, int out);
/* Fills in the hash of a file or symlink whose mode, size and method are already in *state. With
 * HASH_GIT_INDEX, a file that does not parse as an index falls back to HASH_BYTES. */
int contents_hash(int top, const char *path, struct file_state *state);
/* Returns 1 if `path`, whose lstat is `info`, matches `wanted`, and 0 if not. */
int contents_match(int top, const char *path, const struct stat *info,
                   const struct file_state *wanted);

bool file_state_equal(const struct file_state *a, const struct file_state *b);
/* The file's type, size and permissions, without set-id bits. The hash is left empty. */
struct file_state file_state_of(const struct stat *info);
/* "MODE SIZE HASH", as the stored formats have it. The caller frees the text. */
char *file_state_format(const struct file_state *state);
/* Parses the three words that file_state_format writes. */
bool file_state_parse(char *const *words, struct file_state *state);
