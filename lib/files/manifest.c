#include "files/manifest.h"

#include "base/alloc.h"
#include "base/io/beneath.h"
#include "base/path.h"
#include "base/text/text.h"

struct manifest_entry *manifest_add(struct manifest *manifest, const char *path) {
	manifest->items = xgrow(manifest->items, manifest->count, sizeof *manifest->items);
	/* Until manifest_seal, `inode` holds the order in which entries were added. */
	manifest->items[manifest->count] =
		(struct manifest_entry){ .path = xstrdup(path), .inode = manifest->count };
	return &manifest->items[manifest->count++];
}

static int by_path_and_arrival(const void *a, const void *b) {
	const struct manifest_entry *left = a, *right = b;
	const int order = path_order(a, b);
	return order != 0 ? order : (left->inode > right->inode) - (left->inode < right->inode);
}

static void entry_free(struct manifest_entry *entry) {
	free(entry->path);
	free(entry->origin);
}

int manifest_seal(struct manifest *manifest, int top) {
	if (manifest->count == 0)
		return 0;
	struct manifest_entry *items = manifest->items;
	qsort(items, manifest->count, sizeof *items, by_path_and_arrival);
	size_t kept = 0;
	for (size_t i = 0; i < manifest->count; i++) {
		if (i + 1 < manifest->count && text_equal(items[i].path, items[i + 1].path))
			entry_free(&items[i]);
		else
			items[kept++] = items[i];
	}
	manifest->count = kept;
	for (struct manifest_entry *entry = items; entry < items + kept; entry++) {
		struct stat info;
		if (beneath_stat(top, entry->path, &info) < 0)
			return -1;
		const struct digest known = entry->state.sha256;
		entry->state = file_state_of(&info);
		entry->state.sha256 = known;
		entry->state.method = HASH_BYTES;
		entry->inode = info.st_ino;
		entry->changed_at = info.st_ctim;
		entry->modified_at = info.st_mtim;
	}
	return 0;
}

struct manifest_entry *manifest_find(const struct manifest *manifest, const char *path) {
	if (manifest->count == 0)
		return NULL;
	return bsearch(&path, manifest->items, manifest->count, sizeof *manifest->items, path_order);
}

static bool is_same_time(struct timespec a, struct timespec b) {
	return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

/* File timestamps advance only every few milliseconds, so a write just after the copy may leave the
 * ctime unchanged. But the copy has its original's older mtime, which any write replaces. If the
 * mtime equals the ctime, that test cannot work, and the file counts as touched. */
bool manifest_is_untouched(const struct manifest_entry *entry, const struct stat *now) {
	const struct file_state state = file_state_of(now);
	if (state.mode != entry->state.mode || S_ISDIR(state.mode))
		return state.mode == entry->state.mode;
	return now->st_ino == entry->inode && state.size == entry->state.size &&
	       is_same_time(now->st_ctim, entry->changed_at) &&
	       is_same_time(now->st_mtim, entry->modified_at) &&
	       !is_same_time(entry->modified_at, entry->changed_at);
}

void manifest_free(struct manifest *manifest) {
	for (size_t i = 0; i < manifest->count; i++)
		entry_free(&manifest->items[i]);
	free(manifest->items);
	*manifest = (struct manifest){ 0 };
}
