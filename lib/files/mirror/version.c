/* version.c: what one side has at a path, and how two such versions compare. */
#include <endian.h>
#include <fcntl.h>
#include <signal.h>
#include <sodium/crypto_shorthash.h>
#include <string.h>

#include "base/clock.h"
#include "files/git/gitdir.h"
#include "files/mirror/node.h"

static uint64_t hash_numbers(const int64_t *numbers, size_t count) {
	static const unsigned char key[crypto_shorthash_KEYBYTES] = { 0 };
	uint64_t hash;
	crypto_shorthash((unsigned char *)&hash, (const unsigned char *)numbers,
	                 count * sizeof *numbers, key);
	return hash > STAMP_ABSENT ? hash : ~hash;
}

static int64_t nanoseconds(struct timespec at) {
	return (int64_t)((uint64_t)at.tv_sec * SECOND + (uint64_t)at.tv_nsec);
}

/* File times advance in ticks of some milliseconds, or of up to 2 s where they have no fraction. */
static bool is_racy(const struct stat *info) {
	const int64_t tick = info->st_mtim.tv_nsec != 0 ? 20 * MILLISECOND : 2 * SECOND;
	const int64_t now = clock_read(CLOCK_REALTIME), written = nanoseconds(info->st_mtim);
	return written > now - tick && written < now + tick;
}

struct version version_of(const struct stat *info) {
	const struct file_state state = file_state_of(info);
	const int64_t facts[] = { state.mode, state.size, (int64_t)info->st_ino,
		                      nanoseconds(info->st_mtim), nanoseconds(info->st_ctim) };
	if (state.mode == 0)
		return (struct version){ .stamp = STAMP_ABSENT };
	/* A folder's times follow its entries, which have nodes of their own. */
	const bool has_bytes = S_ISREG(state.mode) || S_ISLNK(state.mode);
	return (struct version){ .stamp = hash_numbers(facts, has_bytes ? COUNT_OF(facts) : 1),
		                     .size = state.size,
		                     .mode = state.mode,
		                     .is_racy = has_bytes && is_racy(info) };
}

void version_clear(struct version *version) {
	free(version->hashed);
	*version = (struct version){ .stamp = STAMP_ABSENT };
}

void version_set_hash(struct version *version, const struct file_state *state) {
	version->hashed = xrealloc(version->hashed, 1, sizeof *state);
	*version->hashed = *state;
}

void version_assign(struct version *to, const struct version *from) {
	version_clear(to);
	*to = *from;
	to->hashed = NULL;
	if (from->hashed)
		version_set_hash(to, from->hashed);
}

struct file_state version_state(const struct version *version) {
	return version->hashed ? *version->hashed
	                       : (struct file_state){ .mode = version->mode, .size = version->size };
}

static bool has_bytes(const struct version *version) {
	return S_ISREG(version->mode) || S_ISLNK(version->mode);
}

/* A write through a shared mapping need not change the file's times. The kernel refuses a read
 * lease while such a mapping exists. SIGURG is ignored, in case a writer breaks the lease
 * meanwhile. */
static bool is_open_for_writing(const struct worktree *tree, const char *path) {
	auto_close int fd = worktree_open_file(tree, path, O_RDONLY);
	return fd >= 0 && fcntl(fd, F_SETSIG, SIGURG) == 0 && fcntl(fd, F_SETLEASE, F_RDLCK) < 0 &&
	       errno == EAGAIN;
}

int version_hash(const struct mirror *mirror, struct node *node, enum side side) {
	struct version *version = &node->now[side];
	const char *path = node->path;
	struct stat info;
	if (version->hashed || !has_bytes(version))
		return 0;
	if (worktree_stat(node_tree(mirror, side), path, &info) < 0)
		return -1;
	struct file_state state = file_state_of(&info);
	errno = ESTALE;
	if (version_of(&info).stamp != version->stamp)
		return -1;
	if (side == SIDE_COPY && S_ISREG(version->mode) && !version->is_racy)
		version->is_racy = is_open_for_writing(&mirror->config->copy, path);
	const int top = worktree_locate(node_tree(mirror, side), &path);
	if (gitdir_is_index(node->path) && index_digest(mirror, side, node->path, &state.sha256))
		state.method = HASH_GIT_INDEX;
	else if (contents_hash(top, path, &state) < 0)
		return -1;
	version_set_hash(version, &state);
	return 0;
}

bool version_matches(const struct mirror *mirror, struct node *node, enum side side,
                     const struct version *wanted) {
	const struct version *own = &node->now[side];
	if (own->mode != wanted->mode || !has_bytes(own))
		return own->mode == wanted->mode;
	return wanted->hashed && (own->size == wanted->size || gitdir_is_index(node->path)) &&
	       version_hash(mirror, node, side) == 0 && file_state_equal(own->hashed, wanted->hashed);
}

uint64_t version_identity(const struct worktree *tree, const char *path) {
	auto_close int fd = worktree_open_file(tree, path, O_PATH);
	struct statx info = { 0 };
	if (fd < 0 || statx(fd, "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME | STATX_TYPE, &info) < 0 ||
	    S_ISDIR(info.stx_mode))
		return 0;
	const int64_t facts[] = { (int64_t)info.stx_ino, info.stx_btime.tv_sec,
		                      info.stx_btime.tv_nsec };
	return hash_numbers(facts, COUNT_OF(facts)) >> 1;
}
