#include "files/git/index.h"

#include <endian.h>
#include <string.h>

#include "base/io/file.h"

enum { SHA1_SIZE = 20, SHA256_SIZE = 32 };
enum { HEADER_SIZE = 12 };
/* An entry starts with these, of 32 bits each. */
enum field { CTIME, CTIME_NS, MTIME, MTIME_NS, DEVICE, INODE, MODE, UID, GID, SIZE, FIELD_COUNT };
enum { STAT_SIZE = 4 * FIELD_COUNT, MODE_AT = 4 * MODE };
enum { FLAG_ASSUME_UNCHANGED = 0x8000, FLAG_EXTENDED = 0x4000 };
enum { INDEX_MAX_BYTES = 256 << 20 };

/* A reader for the bytes from `offset` up to the trailing checksum. */
static struct reader rest_of(const struct git_index *index, size_t offset) {
	return (struct reader){ (const uint8_t *)index->bytes.data + offset,
		                    index->bytes.size - index->id_size - offset };
}

static size_t offset_of(const struct git_index *index, const struct reader *in) {
	return (size_t)(in->next - (const uint8_t *)index->bytes.data);
}

/* Version 4 stores how many bytes to drop from the previous path. Two bytes cover PATH_MAX. */
static bool take_dropped_length(struct reader *in, size_t *length) {
	uint32_t first, second;
	if (!reader_number(in, 1, &first))
		return false;
	*length = first;
	if (first < 0x80)
		return true;
	if (!reader_number(in, 1, &second) || second >= 0x80)
		return false;
	*length = ((first & 0x7f) + 1) << 7 | second;
	return true;
}

static bool take_path(const struct git_index *index, struct reader *in, char *path) {
	const size_t previous = strlen(path);
	size_t dropped = previous;
	if (index->version == 4 && (!take_dropped_length(in, &dropped) || dropped > previous))
		return false;
	const size_t kept = previous - dropped;
	const size_t added = strnlen((const char *)in->next, in->left);
	struct reader suffix;
	if (kept + added >= PATH_MAX || !reader_take(in, added + 1, &suffix))
		return false;
	memcpy(path + kept, suffix.next, suffix.left);
	return true;
}

bool git_index_next(const struct git_index *index, struct git_entry *entry) {
	uint32_t flags;
	if (entry->number == index->count)
		return false;
	entry->start = entry->end ?: HEADER_SIZE;
	entry->flags_at = entry->start + STAT_SIZE + index->id_size;
	struct reader in = rest_of(index, entry->start);
	if (!reader_take(&in, STAT_SIZE + index->id_size, NULL) || !reader_number(&in, 2, &flags) ||
	    !reader_take(&in, flags & FLAG_EXTENDED ? 2 : 0, NULL))
		return false;
	entry->name_at = offset_of(index, &in);
	if (!take_path(index, &in, entry->path))
		return false;
	const size_t padding = index->version == 4 ? 0 : (entry->start - offset_of(index, &in)) % 8;
	if (!reader_take(&in, padding, NULL))
		return false;
	entry->is_assumed_unchanged = flags & FLAG_ASSUME_UNCHANGED;
	entry->end = offset_of(index, &in);
	entry->number++;
	return true;
}

static bool take_extension(struct reader *in, struct reader *name, struct reader *body) {
	return reader_take(in, 4, name) && reader_field(in, 4, body);
}

/* Charges `size` against a per-process budget, and returns false once that is used up. With hard
 * links and holes, a program could otherwise create any number of huge indexes at no cost. */
static bool charge(off_t size) {
	static int64_t budget = INT64_C(16) * INDEX_MAX_BYTES;
	return (budget -= size) >= 0;
}

/* An index does not say whether it uses SHA-1 or SHA-256, but it parses to its end with only one of
 * the two id sizes. */
static bool parses_with(struct git_index *index, size_t id_size) {
	struct git_entry entry = { 0 };
	index->id_size = id_size;
	if (index->bytes.size < HEADER_SIZE + id_size)
		return false;
	size_t path_bytes = 0; /* Bounded, because version 4 can repeat a long path in two bytes. */
	while (path_bytes <= INDEX_MAX_BYTES && git_index_next(index, &entry))
		path_bytes += strlen(entry.path);
	if (!charge((off_t)path_bytes) || entry.number < index->count)
		return false;
	for (struct reader in = rest_of(index, entry.end ?: HEADER_SIZE), name, body; in.left > 0;) {
		if (!take_extension(&in, &name, &body))
			return false;
		index->is_split |= memcmp(name.next, "link", name.left) == 0;
	}
	return true;
}

bool git_index_read(int fd, struct git_index *index) {
	struct stat info;
	return fd >= 0 && fstat(fd, &info) == 0 && S_ISREG(info.st_mode) &&
	       git_index_read_part(fd, 0, info.st_size, index);
}

bool git_index_read_part(int fd, off_t offset, off_t size, struct git_index *index) {
	struct reader signature;
	if (size > INDEX_MAX_BYTES || !charge(size))
		return false;
	buffer_reserve(&index->bytes, (size_t)size);
	if (file_read_exactly(fd, index->bytes.data, (size_t)size, offset) < 0)
		return false;
	index->bytes.size = (size_t)size;
	struct reader in = { (const uint8_t *)index->bytes.data, index->bytes.size };
	return reader_take(&in, 4, &signature) && memcmp(signature.next, "DIRC", 4) == 0 &&
	       reader_number(&in, 4, &index->version) && index->version >= 2 && index->version <= 4 &&
	       reader_number(&in, 4, &index->count) &&
	       (parses_with(index, SHA1_SIZE) || parses_with(index, SHA256_SIZE));
}

/* An extension whose name starts with a capital is only a cache, except resolve-undo (REUC). */
static bool is_cache(const struct reader *name) {
	return name->next[0] >= 'A' && name->next[0] <= 'Z' && memcmp(name->next, "REUC", 4) != 0;
}

static void hash_entry(struct hasher *hasher, const struct git_index *index,
                       const struct git_entry *entry) {
	const char *start = index->bytes.data + entry->start;
	hasher_add(hasher, start + MODE_AT, 4);
	hasher_add(hasher, start + STAT_SIZE, entry->name_at - entry->start - STAT_SIZE);
	hasher_add(hasher, entry->path, strlen(entry->path) + 1);
}

struct digest git_index_entry_digest(const struct git_index *index, const struct git_entry *entry) {
	struct hasher hasher;
	hasher_start(&hasher);
	hash_entry(&hasher, index, entry);
	return hasher_finish(&hasher);
}

struct digest git_index_digest(const struct git_index *index) {
	struct git_entry entry = { 0 };
	struct hasher hasher;
	hasher_start(&hasher);
	while (git_index_next(index, &entry))
		hash_entry(&hasher, index, &entry);
	struct reader in = rest_of(index, entry.end ?: HEADER_SIZE), name, body;
	while (take_extension(&in, &name, &body))
		if (!is_cache(&name))
			hasher_add(&hasher, body.next, body.left);
	return hasher_finish(&hasher);
}

void git_index_assume_unchanged(struct git_index *index, const struct git_entry *entry, bool on) {
	const uint8_t bit = FLAG_ASSUME_UNCHANGED >> 8;
	uint8_t *high_byte = (uint8_t *)index->bytes.data + entry->flags_at;
	*high_byte = on ? *high_byte | bit : *high_byte & (uint8_t)~bit;
}

static uint32_t field_of(const struct stat *info, enum field field) {
	const uint64_t values[FIELD_COUNT] = {
		[CTIME] = (uint64_t)info->st_ctim.tv_sec,
		[CTIME_NS] = (uint64_t)info->st_ctim.tv_nsec,
		[MTIME] = (uint64_t)info->st_mtim.tv_sec,
		[MTIME_NS] = (uint64_t)info->st_mtim.tv_nsec,
		[DEVICE] = info->st_dev,
		[INODE] = info->st_ino,
		[UID] = info->st_uid,
		[GID] = info->st_gid,
		[SIZE] = (uint64_t)info->st_size,
	};
	return htobe32((uint32_t)values[field]);
}

bool git_index_matches(const struct git_index *index, const struct git_entry *entry,
                       const struct stat *info) {
	/* Like most builds of git, this compares the ctime only to the second. */
	static const enum field compared[] = { MTIME, MTIME_NS, SIZE, CTIME, INODE };
	uint32_t cached[FIELD_COUNT];
	memcpy(cached, index->bytes.data + entry->start, sizeof cached);
	for (size_t i = 0; i < COUNT_OF(compared); i++)
		if (cached[compared[i]] != field_of(info, compared[i]))
			return false;
	return true;
}

bool git_index_is_blank(const struct git_index *index, const struct git_entry *entry) {
	uint32_t cached[FIELD_COUNT];
	memcpy(cached, index->bytes.data + entry->start, sizeof cached);
	return cached[CTIME] == 0 && cached[INODE] == 0 && cached[MTIME] != 0;
}

static int hash(const struct git_index *index, const void *bytes, size_t size, uint8_t *sum) {
	return index->id_size == SHA256_SIZE ? crypto_hash_sha256(sum, bytes, size)
	                                     : digest_sha1(bytes, size, sum);
}

bool git_index_has_blob(const struct git_index *index, const struct git_entry *entry,
                        const struct buffer *contents) {
	auto_buffer struct buffer blob = { 0 };
	uint8_t id[SHA256_SIZE];
	buffer_printf(&blob, "blob %zu", contents->size);
	buffer_add(&blob, "", 1);
	buffer_add(&blob, contents->data, contents->size);
	return hash(index, blob.data, blob.size, id) == 0 &&
	       memcmp(id, index->bytes.data + entry->start + STAT_SIZE, index->id_size) == 0;
}

bool git_index_is_on_device(const struct git_index *index, const struct git_entry *entry,
                            const struct stat *info) {
	const uint32_t device = field_of(info, DEVICE);
	return memcmp(index->bytes.data + entry->start + DEVICE * sizeof device, &device,
	              sizeof device) == 0;
}

void git_index_set_identity(struct git_index *index, const struct git_entry *entry,
                            const struct stat *info) {
	static const enum field fields[] = {
		CTIME, CTIME_NS, MTIME, MTIME_NS, DEVICE, INODE, UID, GID
	};
	for (size_t i = 0; i < COUNT_OF(fields); i++) {
		const uint32_t value = field_of(info, fields[i]);
		memcpy(index->bytes.data + entry->start + fields[i] * sizeof value, &value, sizeof value);
	}
}

int git_index_write(struct git_index *index, int fd, const struct stat *model) {
	const size_t size = index->bytes.size - index->id_size;
	uint8_t *bytes = (uint8_t *)index->bytes.data;
	if (hash(index, bytes, size, bytes + size) < 0 || lseek(fd, 0, SEEK_SET) < 0 ||
	    file_write_all(fd, index->bytes.data, index->bytes.size) < 0 ||
	    fchmod(fd, model->st_mode & ACCESSPERMS) < 0)
		return -1;
	return futimens(fd, (struct timespec[]){ model->st_atim, model->st_mtim });
}

void git_index_free(struct git_index *index) {
	buffer_free(&index->bytes);
}
