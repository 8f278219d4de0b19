#include "files/contents.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>

#include "base/cancel.h"
#include "base/file.h"
#include "base/text.h"
#include "files/beneath.h"

enum { LONG_WORK = 32 << 20 }; /* A cancelled run still lists and saves what is quickly done. */

static int put(int out, const char *bytes, size_t size) {
	if (bytes[0] == '\0' && memcmp(bytes, bytes + 1, size - 1) == 0)
		return lseek(out, (off_t)size, SEEK_CUR) < 0 ? -1 : 0;
	return file_write_all(out, bytes, size);
}

/* Where nothing is hashed, a hole need not even be read. */
static int64_t hole_at(struct span from) {
	const off_t data = lseek(from.fd, from.offset, SEEK_DATA);
	if (data < 0)
		return errno == ENXIO ? from.size : 0;
	return MIN(data - from.offset, from.size);
}

int contents_copy(struct span from, int out, struct digest *digest) {
	char chunk[65536];
	struct hasher hasher;
	hasher_start(&hasher);
	while (from.size > 0) {
		int64_t size = !digest && from.size > (int64_t)sizeof chunk ? hole_at(from) : 0;
		if (size > 0 && lseek(out, size, SEEK_CUR) < 0)
			return -1;
		if (size == 0) {
			size = pread(from.fd, chunk, MIN((size_t)from.size, sizeof chunk), from.offset);
			if (size == 0)
				errno = EIO;
			if (size <= 0 || (out >= 0 && put(out, chunk, (size_t)size) < 0))
				return -1;
			if (digest)
				hasher_add(&hasher, chunk, (size_t)size);
		}
		if (cancel_signal() && from.size > LONG_WORK) {
			errno = EINTR;
			return -1;
		}
		from.offset += size;
		from.size -= size;
	}
	if (digest)
		*digest = hasher_finish(&hasher);
	return out < 0 ? 0 : ftruncate(out, lseek(out, 0, SEEK_CUR)); /* It may end in a hole. */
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
	return fd < 0 ? -1 : contents_copy((struct span){ fd, 0, state->size }, -1, &state->sha256);
}

bool file_state_equal(const struct file_state *a, const struct file_state *b) {
	return a->mode == b->mode && a->size == b->size && text_equal(a->sha256.hex, b->sha256.hex);
}

struct file_state file_state_of(const struct stat *info) {
	const bool has_bytes = S_ISREG(info->st_mode) || S_ISLNK(info->st_mode);
	return (struct file_state){
		.mode = info->st_mode & (S_IFMT | ACCESSPERMS | (S_ISDIR(info->st_mode) ? S_ISVTX : 0U)),
		.size = has_bytes ? info->st_size : 0,
	};
}
