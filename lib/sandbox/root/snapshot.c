#include "sandbox/root/snapshot.h"

#include <string.h>

#include "base/io/file.h"
#include "base/path.h"
#include "base/text/text.h"
#include "files/copy.h"
#include "sandbox/root/skeleton.h"
#include "spec/wire.h"

/* Every start takes a stamp of each file and folder. A symlink needs none, since it cannot change
 * unless its folder does. */
enum { MOST_STAMPS = 64, MOST_ENTRIES = 4096, MOST_BYTES = 4 << 20 };

struct inventory {
	const char *top;
	struct strlist stamped;
	int64_t entries, bytes;
};

bool snapshot_covers(const char *pattern) {
	const char *wildcard = strpbrk(pattern, "*?[");
	return text_starts_with(pattern, "/etc/") && path_is_plain(pattern + 1) &&
	       !(wildcard && strchr(wildcard, '/'));
}

static bool is_public(const struct stat *info) {
	const mode_t needed = S_ISDIR(info->st_mode) ? S_IROTH | S_IXOTH : S_IROTH;
	return (S_ISDIR(info->st_mode) || S_ISREG(info->st_mode)) && (info->st_mode & needed) == needed;
}

static enum walk_step take_stock(void *context, const struct walk_entry *entry, struct error *err) {
	struct inventory *inventory = context;
	(void)err;
	if (!S_ISLNK(entry->info.st_mode)) {
		strlist_adopt(&inventory->stamped, path_join(inventory->top, entry->path));
		inventory->bytes += entry->info.st_size;
		if (!is_public(&entry->info))
			return WALK_STOP;
	}
	return ++inventory->entries <= MOST_ENTRIES && inventory->bytes <= MOST_BYTES &&
	               inventory->stamped.count <= MOST_STAMPS
	           ? WALK_ON
	           : WALK_STOP;
}

/* A symlink may lead to a file of /proc or /run, which changes often or without a new ctime. */
static bool is_worth_a_copy(const char *real, struct inventory *inventory) {
	struct walk_entry itself = { .path = "" };
	struct error ignored;
	auto_close int top = open(real, O_PATH | O_CLOEXEC);
	struct walk walk = { .top = top, .visit = take_stock, .context = inventory };
	if (!(path_is_within("/etc", real) || path_is_within("/usr", real)) || top < 0 ||
	    fstat(top, &itself.info) < 0 || take_stock(inventory, &itself, &ignored) != WALK_ON)
		return false;
	return !S_ISDIR(itself.info.st_mode) || walk_tree(&walk, "", &ignored) == 0;
}

static void add_source(struct strlist *sources, const char *path) {
	if (!strlist_has(sources, path))
		strlist_add(sources, path);
}

static int copy_or_plan(int top, const char *path, struct buffer *plan, struct strlist *sources,
                        struct error *err) {
	struct inventory inventory = { .top = path };
	auto_free char *real = realpath(path, NULL);
	const bool is_copied = real && is_worth_a_copy(real, &inventory);
	auto_strlist struct strlist stamped = inventory.stamped;
	if (!is_copied) {
		wire_add(plan, PLAN_BIND, path);
		return 0;
	}
	for (size_t i = 0; i < stamped.count; i++)
		add_source(sources, stamped.items[i]);
	return copy_tree(real, &(struct copy){ .into = top, .at = path + 1 }, err);
}

/* A match appears or goes only with a change to the nearest folder above it that exists. */
static void add_parents(struct strlist *sources, const char *pattern) {
	for (const char *slash = pattern; (slash = strchr(slash + 1, '/'));) {
		auto_free char *parent = xcheck(strndup(pattern, (size_t)(slash - pattern)));
		add_source(sources, parent);
		if (access(parent, F_OK) < 0)
			return;
	}
}

int snapshot_write(int top, const struct strlist *patterns, struct buffer *plan,
                   struct strlist *sources, struct error *err) {
	auto_strlist struct strlist matches = { 0 };
	auto_buffer struct buffer mounts = { 0 };
	for (size_t i = 0; i < patterns->count; i++) {
		if (!snapshot_covers(patterns->items[i]))
			continue;
		add_parents(sources, patterns->items[i]);
		if (skeleton_expand(patterns->items[i], &matches, err) < 0)
			return -1;
	}
	/* All mount points come first, so that none is made through a symlink in a copy. */
	for (size_t i = 0; i < matches.count; i++)
		if (skeleton_add_mount(top, matches.items[i], PLAN_BIND, &mounts, err) < 0)
			return -1;
	auto_strlist struct strlist found = wire_list(&mounts, PLAN_BIND);
	for (size_t i = 0; i < found.count; i++)
		if (copy_or_plan(top, found.items[i], plan, sources, err) < 0)
			return -1;
	return 0;
}
