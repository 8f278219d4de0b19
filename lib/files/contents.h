/* contents.h: hashes and copies the bytes of files. Runs in: the supervisor.
 * These return -1 with errno set. */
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

/* What a path holds. Equal states need no writing. */
struct file_state {
	mode_t mode; /* 0 if there is nothing */
	int64_t size;
	struct digest sha256; /* of a file's bytes or a link's target, once hashed */
};

/* Reads the span, and writes it to `out` unless that is -1. Blocks of zeroes become holes, so `out`
 * must be new from its position on. `digest` may be NULL. EIO if the span is cut short. */
int contents_copy(struct span from, int out, struct digest *digest);
/* Fills in the hash of a file or link whose mode and size are already in *state. */
int contents_hash(int top, const char *path, struct file_state *state);
bool file_state_equal(const struct file_state *a, const struct file_state *b);
/* The type and the permissions that agentrun carries: no set-id bits. */
struct file_state file_state_of(const struct stat *info);
