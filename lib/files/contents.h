/* contents.h: hashes and copies the bytes of files. Runs in: the supervisor.
 * These return -1 with errno set; to EINTR if a signal cancels a long read. */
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
 * must be new from its position on. `digest` may be NULL. EIO if the span is cut short.
 * It moves the position of `from.fd`. */
int contents_copy(struct span from, int out, enum hash_method method, struct digest *digest);
/* Fills in the hash of a file or link whose mode, size and method are already in *state.
 * A file that is no git index after all is hashed by its bytes. */
int contents_hash(int top, const char *path, struct file_state *state);
/* Whether `path`, of which `info` is the lstat, is as `wanted` describes it: 1 or 0. */
int contents_match(int top, const char *path, const struct stat *info,
                   const struct file_state *wanted);

bool file_state_equal(const struct file_state *a, const struct file_state *b);
/* The type and the permissions that agentrun carries: no set-id bits. It is not yet hashed. */
struct file_state file_state_of(const struct stat *info);
/* "MODE SIZE HASH", as the stored formats have it. The caller frees the text. */
char *file_state_format(const struct file_state *state);
/* Reads those three words. */
bool file_state_parse(char *const *words, struct file_state *state);
