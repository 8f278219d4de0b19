#include "files/contents.h"

#include <endian.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "base/cancel.h"
#include "base/io/beneath.h"
#include "base/io/file.h"
#include "base/text/text.h"
#include "files/git/index.h"

enum { HOLE_UNIT = 4096, CHUNK_SIZE = 16 * HOLE_UNIT };
/* A signal cancels a read only if more than this is left, so a cancelled run lists small files. */
enum { LONG_WORK = 32 << 20 };

static const char *const method_prefixes[] = {
	[HASH_BYTES] = "",
	[HASH_SPARSE] = "s:",
	[HASH_GIT_INDEX] = "i:",
};

static bool is_zero(const char *bytes, size_t size) {
	return bytes[0] == '\0' && memcmp(bytes, bytes + 1, size - 1) == 0;
}

/* The length of the leading blocks that are all zeroes (with `of_zeroes`) or that all hold data. */
static size_t run_length(const char *bytes, size_t size, bool of_zeroes) {
	size_t length = 0;
	while (length < size && is_zero(bytes + length, MIN(HOLE_UNIT, size - length)) == of_zeroes)
		length += HOLE_UNIT;
	return MIN(length, size);
}

static int put(int out, const char *bytes, size_t size) {
	for (size_t at = 0; at < size;) {
		const size_t data = run_length(bytes + at, size - at, false);
		const size_t zeroes = run_length(bytes + at + data, size - at - data, true);
		if (file_write_all(out, bytes + at, data) < 0 ||
		    (zeroes > 0 && lseek(out, (off_t)zeroes, SEEK_CUR) < 0))
			return -1;
		at += data + zeroes;
	}
	return 0;
}

static void hash_blocks(struct hasher *hasher, const char *bytes, size_t size, int64_t offset) {
	for (size_t at = 0; at < size; at += HOLE_UNIT) {
		const size_t length = MIN(HOLE_UNIT, size - at);
		const uint64_t position = htobe64((uint64_t)offset + at);
		if (!is_zero(bytes + at, length)) {
			hasher_add(hasher, &position, sizeof position);
			hasher_add(hasher, bytes + at, length);
		}
	}
}

/* The size of the hole that starts `done` bytes into the span, rounded down to whole blocks. */
static int64_t hole_at(struct span from, int64_t done) {
	const int64_t left = from.size - done, at = from.offset + done;
	if (left <= CHUNK_SIZE)
		return 0;
	off_t data = lseek(from.fd, at, SEEK_DATA);
	/* No data follows. Find the real end, as the file may be shorter than the span. */
	if (data < 0 && errno == ENXIO)
		data = lseek(from.fd, 0, SEEK_END);
	return data <= at ? 0 : MIN(data - at, left) / HOLE_UNIT * HOLE_UNIT;
}

int contents_copy(struct span from, int out, enum hash_method method, struct digest *digest) {
	const bool skips_holes = !digest || method == HASH_SPARSE;
	char chunk[CHUNK_SIZE];
	struct hasher hasher;
	hasher_start(&hasher);
	for (int64_t done = 0; done < from.size;) {
		const int64_t hole = skips_holes ? hole_at(from, done) : 0;
		if (hole > 0 && out >= 0 && lseek(out, hole, SEEK_CUR) < 0)
			return -1;
		done += hole;
		const size_t size = (size_t)MIN(from.size - done, CHUNK_SIZE);
		if (file_read_exactly(from.fd, chunk, size, from.offset + done) < 0 ||
		    (out >= 0 && put(out, chunk, size) < 0))
			return -1;
		if (digest && method == HASH_SPARSE)
			hash_blocks(&hasher, chunk, size, done);
		else if (digest)
			hasher_add(&hasher, chunk, size);
		done += (int64_t)size;
		if (cancel_is_pending() && from.size - done > LONG_WORK) {
			errno = EINTR;
			return -1;
		}
	}
	if (digest)
		*digest = hasher_finish(&hasher);
	if (out < 0)
		return 0;
	const off_t end = lseek(out, 0, SEEK_CUR);
	return end < 0 ? -1 : ftruncate(out, end); /* Set the size, in case the file ends in a hole. */
}

int contents_clone(int from, int64_t size, int out) {
	return ioctl(out, FICLONE, from) == 0
	           ? 0
	           : contents_copy((struct span){ from, 0, size }, out, HASH_BYTES, NULL);
}

int contents_hash(int top, const char *path, struct file_state *state) {
	if (S_ISLNK(state->mode)) {
		auto_free char *target = beneath_read_link(top, path);
		if (target)
			state->sha256 = digest_of(target, strlen(target));
		return target ? 0 : -1;
	}
	if (!S_ISREG(state->mode))
		return 0;
	auto_close int fd = beneath_open(top, path, O_RDONLY);
	auto_git_index struct git_index index = { 0 };
	if (fd < 0)
		return -1;
	if (state->method == HASH_GIT_INDEX && git_index_read(fd, &index)) {
		state->sha256 = git_index_digest(&index);
		return 0;
	}
	if (state->method == HASH_GIT_INDEX)
		state->method = HASH_BYTES;
	return contents_copy((struct span){ fd, 0, state->size }, -1, state->method, &state->sha256);
}

static bool may_be_equal(const struct file_state *a, const struct file_state *b) {
	return a->mode == b->mode && a->method == b->method &&
	       (a->size == b->size || a->method == HASH_GIT_INDEX);
}

int contents_match(int top, const char *path, const struct stat *info,
                   const struct file_state *wanted) {
	struct file_state now = file_state_of(info);
	now.method = wanted->method;
	if (!may_be_equal(&now, wanted))
		return 0;
	return contents_hash(top, path, &now) < 0 ? -1 : file_state_equal(&now, wanted);
}

bool file_state_equal(const struct file_state *a, const struct file_state *b) {
	return may_be_equal(a, b) && text_equal(a->sha256.hex, b->sha256.hex);
}

struct file_state file_state_of(const struct stat *info) {
	const bool has_bytes = S_ISREG(info->st_mode) || S_ISLNK(info->st_mode);
	const bool is_sparse = info->st_size - info->st_blocks * S_BLKSIZE > LONG_WORK;
	return (struct file_state){
		.mode = info->st_mode & (S_IFMT | ACCESSPERMS | (S_ISDIR(info->st_mode) ? S_ISVTX : 0U)),
		.size = has_bytes ? info->st_size : 0,
		.method = has_bytes && is_sparse ? HASH_SPARSE : HASH_BYTES,
	};
}

char *file_state_format(const struct file_state *state) {
	const char *hex = state->sha256.hex;
	return xasprintf("%o %" PRId64 " %s%s", state->mode, state->size,
	                 *hex ? method_prefixes[state->method] : "-", hex);
}

bool file_state_parse(char *const *words, struct file_state *state) {
	*state = (struct file_state){ .mode = (mode_t)strtoul(words[0], NULL, 8),
		                          .size = strtoll(words[1], NULL, 10) };
	for (enum hash_method method = 0; method < COUNT_OF(method_prefixes); method++) {
		const size_t skipped = strlen(method_prefixes[method]);
		if (text_starts_with(words[2], method_prefixes[method]) &&
		    strlen(words[2]) - skipped == sizeof state->sha256.hex - 1) {
			memcpy(state->sha256.hex, words[2] + skipped, sizeof state->sha256.hex);
			state->method = method;
		}
	}
	return (state->mode & ~(mode_t)(S_IFMT | ACCESSPERMS | S_ISVTX)) == 0 && state->size >= 0;
}
