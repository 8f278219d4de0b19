#include "files/compare.h"

#include <fcntl.h>
#include <string.h>
#include <sys/xattr.h>

#include "base/io/beneath.h"
#include "base/path.h"
#include "files/walk.h"

enum { PATH_BYTES_MAX = 64 << 20 }; /* Total over all changes. */

struct comparison {
	struct baseline *baseline;
	struct change_set *set;
	struct strlist replaced; /* paths where the upper layer hides the host's whole subtree */
	size_t path_bytes;
	uint64_t holes_left;
	bool for_writing;
	void *hashed; /* for changes_first_link */
};

static bool is_whiteout(const struct baseline *baseline, const struct stat *info) {
	return baseline->is_overlay && S_ISCHR(info->st_mode) && info->st_rdev == 0;
}

static bool is_since(struct timespec at, struct timespec moment) {
	return at.tv_sec != moment.tv_sec ? at.tv_sec > moment.tv_sec : at.tv_nsec >= moment.tv_nsec;
}

static struct change *add(struct comparison *work, const char *path) {
	work->path_bytes += strlen(path);
	if (work->path_bytes <= PATH_BYTES_MAX)
		return changes_add(work->set, path);
	work->set->unnamed++;
	return NULL;
}

/* Whether an upper-layer entry hides the host's subtree at its path: it is a whiteout, a file in
 * place of a folder, or an opaque folder. overlayfs marks a folder opaque if it was removed and
 * made again. */
static int hides_lower(const struct comparison *work, const struct walk_entry *entry) {
	struct stat host = { 0 };
	if (work->baseline->is_overlay && beneath_stat(work->baseline->host, entry->path, &host) < 0)
		return -1;
	if (host.st_mode == 0)
		return 0;
	if (!S_ISDIR(entry->info.st_mode) || !S_ISDIR(host.st_mode))
		return S_ISDIR(host.st_mode) || is_whiteout(work->baseline, &entry->info);
	/* The walk has already recorded the real mode, and reading the xattr needs access. */
	(void)!fchmodat(entry->folder, entry->name, S_IRWXU, 0);
	auto_close int fd = beneath_open(entry->folder, entry->name, O_RDONLY);
	char mark = '\0';
	if (fd < 0 ||
	    (fgetxattr(fd, "user.overlay.opaque", &mark, 1) < 0 && errno != ENODATA && errno != ERANGE))
		return -1;
	return mark == 'y';
}

/* overlayfs reports a copied-up file under the host's inode number only while the kernel caches
 * that inode. After that, only the empty user.overlay.origin xattr shows that it came from the
 * host. */
static uint64_t id_in_overlay(const struct baseline *baseline, const struct walk_entry *entry) {
	struct stat seen;
	if (S_ISDIR(entry->info.st_mode) || baseline->merged < 0)
		return 0;
	if (beneath_stat(baseline->merged, entry->path, &seen) == 0 && seen.st_mode != 0 &&
	    seen.st_ino != entry->info.st_ino)
		return seen.st_ino;
	auto_free char *path = xasprintf("/proc/self/fd/%d/%s", entry->folder, entry->name);
	const bool is_new = lgetxattr(path, "user.overlay.origin", NULL, 0) < 0 && errno == ENODATA;
	return is_new || !S_ISREG(entry->info.st_mode) ? 0 : CHANGE_ID_UNKNOWN;
}

static enum walk_step note_present(void *context, const struct walk_entry *entry,
                                   struct error *err) {
	struct comparison *work = context;
	const struct stat *info = &entry->info;
	const int hides = hides_lower(work, entry);
	if (hides < 0)
		return error_errno(err, ERROR_IO, "compare %s with the workspace's", entry->path);
	if (hides)
		strlist_add(&work->replaced, entry->path);
	if (is_whiteout(work->baseline, info))
		return WALK_ON;
	struct manifest_entry *known = manifest_find(&work->baseline->manifest, entry->path);
	if (known)
		known->is_present = true;
	struct change *change =
		known && manifest_is_untouched(known, info) ? NULL : add(work, entry->path);
	if (!change)
		return WALK_ON;
	change->after = file_state_of(info);
	change->modified_at = info->st_mtim;
	change->new_id =
		work->baseline->is_overlay ? id_in_overlay(work->baseline, entry) : info->st_ino;
	if (S_ISREG(info->st_mode)) {
		change->inode = info->st_nlink > 1 ? info->st_ino : 0;
		change->holes = info->st_size - info->st_blocks * S_BLKSIZE;
	}
	if (S_ISLNK(info->st_mode) && !(change->link = beneath_read_link(entry->folder, entry->name)))
		return error_errno(err, ERROR_IO, "read the link %s", entry->path);
	return WALK_ON;
}

/* Records a host file as deleted if the upper layer lacks it. Masked files are skipped: the program
 * never saw them, so removing their folder does not delete them. */
static enum walk_step note_if_gone(void *context, const struct walk_entry *entry,
                                   struct error *err) {
	struct comparison *work = context;
	struct stat upper;
	if (path_is_within_any(work->baseline->masks, entry->path))
		return WALK_SKIP;
	if (beneath_stat(work->set->source.top, entry->path, &upper) < 0)
		return error_errno(err, ERROR_IO, "look at %s", entry->path);
	if ((upper.st_mode == 0 || is_whiteout(work->baseline, &upper)) &&
	    !manifest_find(&work->baseline->manifest, entry->path))
		add(work, entry->path);
	return WALK_ON;
}

static int note_absent(struct comparison *work, struct error *err) {
	const struct baseline *baseline = work->baseline;
	for (size_t i = 0; i < baseline->manifest.count; i++)
		if (!baseline->manifest.items[i].is_present)
			add(work, baseline->manifest.items[i].path);

	struct walk walk = { .top = baseline->host, .visit = note_if_gone, .context = work };
	const char *done = NULL;
	if (work->replaced.count > 0)
		qsort(work->replaced.items, work->replaced.count, sizeof(char *), path_order);
	for (size_t i = 0; i < work->replaced.count; i++) {
		struct walk_entry entry = { .path = work->replaced.items[i] };
		if (done && path_is_within(done, entry.path))
			continue;
		done = entry.path;
		if (beneath_stat(walk.top, entry.path, &entry.info) < 0)
			return error_errno(err, ERROR_IO, "look at the workspace's %s", entry.path);
		const enum walk_step step = note_if_gone(work, &entry, err);
		if (step == WALK_FAIL || (step == WALK_ON && S_ISDIR(entry.info.st_mode) &&
		                          walk_tree(&walk, entry.path, err) < 0))
			return -1;
	}
	work->set->unnamed += walk.too_long;
	return 0;
}

/* Hashing holes as zeroes takes time, so once the holes add up to the --disk limit, further sparse
 * files use HASH_SPARSE. */
static void choose_method(struct comparison *work, struct change *change) {
	const uint64_t holes = change->holes > 0 ? (uint64_t)change->holes : 0;
	const bool fits =
		!S_ISREG(change->after.mode) ||
		((uint64_t)change->after.size <= work->baseline->disk_cap && holes <= work->holes_left);
	change->after.method = fits ? HASH_BYTES : HASH_SPARSE;
	work->holes_left -= fits ? holes : 0;
}

static int hash_new(struct comparison *work, struct change *change, struct error *err) {
	const int top = work->set->source.top;
	if (change->is_hashed)
		return 0;
	change->is_hashed = true;
	const struct change *first = changes_first_link(&work->hashed, change);
	if (first != change) {
		change->after.sha256 = first->after.sha256;
		change->after.method = first->after.method;
		return 0;
	}
	choose_method(work, change);
	/* fchmodat follows symlinks, but the walk saw a regular file here and nothing has run since. */
	if (S_ISREG(change->after.mode) && !(change->after.mode & S_IRUSR))
		(void)!fchmodat(top, change->path, S_IRUSR, 0);
	if (contents_hash(top, change->path, &change->after) == 0 ||
	    (errno == EINTR && !work->for_writing))
		return 0;
	return error_errno(err, ERROR_IO, "read the program's %s", change->path);
}

/* Whether the file is unchanged. overlayfs copies a file up as soon as it is opened for writing, so
 * only its contents can tell. */
static int is_unchanged(struct comparison *work, struct change *change, struct file_state old,
                        const struct manifest_entry *known, struct error *err) {
	if (old.mode != change->after.mode || old.size != change->after.size)
		return 0;
	if (S_ISDIR(old.mode))
		return 1;
	if (hash_new(work, change, err) < 0)
		return -1;
	if (old.sha256.hex[0] == '\0') {
		auto_close int root = known && known->origin ? open("/", O_PATH | O_CLOEXEC) : -1;
		old.method = change->after.method;
		if ((root >= 0 ? contents_hash(root, known->origin + 1, &old)
		               : contents_hash(work->baseline->host, change->path, &old)) < 0)
			return 0;
	}
	return file_state_equal(&old, &change->after);
}

/* Whether a parent folder on the host may have been moved into place during the run. A rename
 * changes the folder's ctime but not its mtime, nor the times of anything inside. For a deletion,
 * any change to a parent that is also being deleted counts, since it may have brought this file
 * in. */
static bool parent_may_have_moved(const struct comparison *work, const struct change *change) {
	const struct baseline *baseline = work->baseline;
	auto_free char *ancestor = xstrdup(change->path);
	for (char *slash; (slash = strrchr(ancestor, '/'));) {
		struct stat info;
		*slash = '\0';
		if (beneath_stat(baseline->host, ancestor, &info) < 0 ||
		    !is_since(info.st_ctim, baseline->began))
			continue;
		const struct change *folder = changes_find(work->set, ancestor);
		if (!is_since(info.st_mtim, baseline->began) ||
		    (change->after.mode == 0 && folder && folder->after.mode == 0))
			return true;
	}
	return false;
}

static bool has_raced(const struct comparison *work, const struct change *change,
                      const struct manifest_entry *known, const struct stat *host) {
	const bool was_copied = known && known->is_workspaces;
	const bool is_recent = is_since(host->st_ctim, work->baseline->began);
	if (host->st_mode == 0)
		return was_copied && change->after.mode != 0;
	/* Only a folder's mode can conflict. In copy mode, the manifest has the original mode. */
	if (S_ISDIR(host->st_mode))
		return is_recent && (!known || known->state.mode != change->before.mode);
	if (was_copied)
		return is_recent || host->st_ino != known->host_inode;
	return is_recent || (work->baseline->is_overlay && parent_may_have_moved(work, change));
}

/* Decides whether this is a real change, of which kind, and whether the host changed the path
 * too. */
static int classify(struct comparison *work, struct change *change, bool *is_real,
                    struct error *err) {
	const struct baseline *baseline = work->baseline;
	const struct manifest_entry *known = manifest_find(&baseline->manifest, change->path);
	const bool masked = path_is_within_any(baseline->masks, change->path);
	struct stat host = { 0 };
	if (baseline->host >= 0 && !masked && beneath_stat(baseline->host, change->path, &host) < 0)
		return error_errno(err, ERROR_IO, "look at the workspace's %s", change->path);
	change->before = file_state_of(&host);
	change->raced = has_raced(work, change, known, &host);
	if (baseline->is_overlay)
		change->old_id = S_ISDIR(host.st_mode) ? 0 : host.st_ino;
	else if (known && known->is_workspaces)
		change->old_id = known->inode;

	const struct file_state old = known                  ? known->state
	                              : baseline->is_overlay ? change->before
	                                                     : (struct file_state){ 0 };
	const int same = is_unchanged(work, change, old, known, err);
	*is_real = same == 0;
	change->old_mode = old.mode;
	change->kind = old.mode == 0             ? CHANGE_ADDED
	               : change->after.mode == 0 ? CHANGE_DELETED
	                                         : CHANGE_MODIFIED;
	if (masked)
		change->held = HOLD_MASKED;
	return same < 0 ? -1 : 0;
}

static int classify_all(struct comparison *work, struct error *err) {
	struct change_set *set = work->set;
	auto_free bool *is_real = xrealloc(NULL, set->count, sizeof *is_real);
	for (size_t i = 0; i < set->count; i++)
		if (classify(work, &set->items[i], &is_real[i], err) < 0)
			return -1;
	/* The tree points into the array that changes_filter compacts. */
	changes_forget(&work->hashed);
	changes_filter(set, is_real);
	return 0;
}

static int hash_old(const struct comparison *work, struct change *change, struct error *err) {
	if (change->raced || contents_hash(work->baseline->host, change->path, &change->before) == 0)
		return 0;
	if (errno != EACCES && errno != ENOENT)
		return error_errno(err, ERROR_IO, "read the workspace's %s", change->path);
	change->raced = true; /* It cannot be verified as unchanged, so it must not be overwritten. */
	return 0;
}

static int hash_all(struct comparison *work, size_t most, struct error *err) {
	size_t count = 0;
	auto_free struct change **listed = changes_listed(work->set, &count);
	for (size_t i = 0; i < count && (work->for_writing || i < most); i++)
		if (hash_new(work, listed[i], err) < 0 ||
		    (work->for_writing && hash_old(work, listed[i], err) < 0))
			return -1;
	return 0;
}

int compare_trees(struct baseline *baseline, bool for_writing, size_t listed,
                  struct change_set *set, struct error *err) {
	struct comparison work = { baseline, set, .holes_left = baseline->disk_cap,
		                       .for_writing = for_writing };
	struct walk walk = {
		.top = set->source.top, .unlocks = true, .visit = note_present, .context = &work
	};
	fchmod(set->source.top, S_IRWXU); /* Errors are ignored: the walk fails if access is lacking. */
	int outcome = walk_tree(&walk, "", err) < 0 ? -1 : note_absent(&work, err);
	set->unnamed += walk.too_long;
	changes_sort(set);
	if (outcome == 0)
		outcome = classify_all(&work, err) < 0 ? -1 : hash_all(&work, listed, err);
	changes_forget(&work.hashed);
	strlist_free(&work.replaced);
	return outcome;
}
