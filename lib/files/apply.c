#include "files/apply.h"

#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "files/beneath.h"
#include "files/hold.h"

struct application {
	const struct change_set *set;
	int target, staging;
	bool *needed;
};

struct slot {
	char name[24];
};

static struct slot slot_of(const struct application *work, const struct change *change) {
	struct slot slot;
	snprintf(slot.name, sizeof slot.name, "%td", change - work->set->items);
	return slot;
}

/* Also what an apply that was killed has left. */
static void clear_staging(int target) {
	auto_closedir DIR *folder = file_open_folder(target, APPLY_STAGING);
	for (const struct dirent *entry; folder && (entry = file_next_entry(folder));)
		unlinkat(dirfd(folder), entry->d_name, 0);
	unlinkat(target, APPLY_STAGING, AT_REMOVEDIR);
}

/* A replaced file keeps its owner, and a new one takes the group of a set-group-id folder. */
static void inherit_owner(int target, const char *path, int fd) {
	const char *name;
	auto_close int parent = beneath_open_parent(target, path, &name);
	struct stat info;
	if (parent >= 0 && fstatat(parent, name, &info, AT_SYMLINK_NOFOLLOW) == 0) {
		if (fchown(fd, info.st_uid, info.st_gid) < 0)
			(void)!fchown(fd, (uid_t)-1, info.st_gid);
	} else if (parent >= 0 && fstat(parent, &info) == 0 && (info.st_mode & S_ISGID)) {
		(void)!fchown(fd, (uid_t)-1, info.st_gid);
	}
}

static int write_file(const struct application *work, const struct change *change, int folder,
                      const char *name, struct error *err) {
	struct span span;
	struct digest digest;
	if (changes_open(work->set, change, &span, err) < 0)
		return -1;
	auto_close int from = span.fd;
	auto_close int fd = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0 || contents_copy(span, fd, &digest) < 0)
		return error_errno(err, ERROR_IO, "write %s", change->path);
	if (!text_equal(digest.hex, change->after.sha256.hex))
		return error_set(err, ERROR_IO, "the new %.300s does not match its hash", change->path);
	inherit_owner(work->target, change->path, fd);
	/* Build tools compare times, so these are kept; but one in the future would never be remade. */
	const bool is_past = change->modified_at.tv_sec <= time(NULL);
	const struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, change->modified_at };
	if (fchmod(fd, change->after.mode & ACCESSPERMS) < 0 || (is_past && futimens(fd, times) < 0))
		return error_errno(err, ERROR_IO, "set the mode of %s", change->path);
	return 0;
}

static int write_node(const struct application *work, const struct change *change, int folder,
                      const char *name, struct error *err) {
	if (!change->link)
		return write_file(work, change, folder, name, err);
	if (symlinkat(change->link, folder, name) < 0)
		return error_errno(err, ERROR_IO, "make the link %s", change->path);
	return 0;
}

static bool has_bytes(const struct change *change) {
	return S_ISREG(change->after.mode) || S_ISLNK(change->after.mode);
}

static int stage(struct application *work, struct error *err) {
	auto_forget void *seen = NULL;
	for (size_t i = 0; i < work->set->count; i++) {
		const struct change *change = &work->set->items[i];
		if (!work->needed[i] || !has_bytes(change))
			continue;
		const struct change *first = changes_first_link(&seen, change);
		const struct slot slot = slot_of(work, change);
		if (first == change && write_node(work, change, work->staging, slot.name, err) < 0)
			return -1;
		if (first != change &&
		    linkat(work->staging, slot_of(work, first).name, work->staging, slot.name, 0) < 0)
			return error_errno(err, ERROR_IO, "make the hard link %s", change->path);
	}
	return syncfs(work->staging) < 0 ? error_errno(err, ERROR_IO, "sync the new files") : 0;
}

static int put_in_place(const struct application *work, const struct change *change, int parent,
                        const char *name, struct error *err) {
	if (change->after.mode == 0) {
		const int flags = S_ISDIR(change->before.mode) ? AT_REMOVEDIR : 0;
		/* A folder stays for the sake of what is held or masked in it. */
		if (unlinkat(parent, name, flags) == 0 || errno == ENOTEMPTY || errno == EBUSY)
			return 0;
		return error_errno(err, ERROR_IO, "delete %s", change->path);
	}
	if (S_ISDIR(change->before.mode) != S_ISDIR(change->after.mode) && change->before.mode != 0)
		unlinkat(parent, name, S_ISDIR(change->before.mode) ? AT_REMOVEDIR : 0);
	if (S_ISDIR(change->after.mode))
		return mkdirat(parent, name, 0700) == 0 || errno == EEXIST
		           ? 0
		           : error_errno(err, ERROR_IO, "make the folder %s", change->path);
	if (renameat(work->staging, slot_of(work, change).name, parent, name) == 0)
		return 0;
	if (errno != EXDEV)
		return error_errno(err, ERROR_IO, "replace %s", change->path);
	/* Another mount, so it is staged again there. */
	unlinkat(parent, APPLY_STAGING, 0);
	int outcome = write_node(work, change, parent, APPLY_STAGING, err);
	if (outcome == 0 && renameat(parent, APPLY_STAGING, parent, name) < 0)
		outcome = error_errno(err, ERROR_IO, "replace %s", change->path);
	unlinkat(parent, APPLY_STAGING, 0);
	return outcome;
}

/* Folders that are held themselves, or that --out has not got, are made as they are needed. */
static int open_or_make_parent(int target, const char *path, const char **name) {
	const int parent = beneath_open_parent(target, path, name);
	if (parent >= 0 || errno != ENOENT || *name == path)
		return parent;
	auto_free char *folder = xcheck(strndup(path, (size_t)(*name - path) - 1));
	const char *folder_name;
	auto_close int above = open_or_make_parent(target, folder, &folder_name);
	return above < 0 || mkdirat(above, folder_name, 0777) < 0
	           ? -1
	           : beneath_open_parent(target, path, name);
}

/* A folder that is read-only to its owner is opened up for the moment, as the program had to. */
static int commit(const struct application *work, const struct change *change, struct error *err) {
	const char *name;
	auto_close int parent = open_or_make_parent(work->target, change->path, &name);
	struct stat info;
	if (parent < 0 || fstat(parent, &info) < 0)
		return error_errno(err, ERROR_IO, "reach %s", change->path);
	const bool is_opened =
		!(info.st_mode & S_IWUSR) && fchmodat(parent, ".", info.st_mode | S_IWUSR, 0) == 0;
	const int outcome = put_in_place(work, change, parent, name, err);
	if (is_opened)
		(void)!fchmodat(parent, ".", info.st_mode, 0);
	return outcome;
}

enum turn { TURN_OBJECTS, TURN_FILES, TURN_DELETIONS, TURN_OVER_FOLDERS, TURN_COUNT };

static enum turn turn_of(const struct change *change) {
	const char *git = hold_git_data(change->path);
	if (change->after.mode == 0)
		return TURN_DELETIONS;
	if (S_ISDIR(change->before.mode) && !S_ISDIR(change->after.mode))
		return TURN_OVER_FOLDERS;
	const bool is_object = git && path_is_within("objects", git) &&
	                       !path_is_within("objects/info", git) &&
	                       !strstr(git, "multi-pack-index"); /* Those two describe objects. */
	return S_ISDIR(change->after.mode) || is_object ? TURN_OBJECTS : TURN_FILES;
}

/* Deletions run backwards: contents before their folder, and git's refs before its objects. */
static int commit_all(const struct application *work, struct error *err) {
	const size_t count = work->set->count;
	for (enum turn turn = 0; turn < TURN_COUNT; turn++) {
		for (size_t step = 0; step < count; step++) {
			const size_t i = turn == TURN_DELETIONS ? count - 1 - step : step;
			const struct change *change = &work->set->items[i];
			if (work->needed[i] && turn_of(change) == turn && commit(work, change, err) < 0)
				return error_hint(err, "other changes were written, and each file is whole; "
				                       "agentrun apply can finish a set that --save kept");
		}
	}
	for (size_t i = count; i-- > 0;) {
		const struct change *change = &work->set->items[i];
		if (!work->needed[i] || !S_ISDIR(change->after.mode))
			continue;
		auto_close int fd = beneath_open(work->target, change->path, O_RDONLY | O_DIRECTORY);
		struct stat info;
		if (fd < 0 || fstat(fd, &info) < 0 ||
		    fchmod(fd, (change->after.mode & (ACCESSPERMS | S_ISVTX)) | (info.st_mode & S_ISGID)) <
		        0)
			return error_errno(err, ERROR_IO, "set the mode of %s", change->path);
	}
	return 0;
}

static bool needs_any(const struct application *work) {
	return memchr(work->needed, true, work->set->count) != NULL;
}

static int stage_and_commit(struct application *work, enum apply_mode mode, struct error *err) {
	if (mkdirat(work->target, APPLY_STAGING, 0700) == 0)
		work->staging = beneath_open(work->target, APPLY_STAGING, O_RDONLY | O_DIRECTORY);
	if (work->staging < 0 ? error_errno(err, ERROR_IO, "write into the folder") : stage(work, err))
		return error_hint(err, "nothing was written; make room, or mend the folder's permissions");
	/* Staging can take a while, so the folder is checked once more just before it changes. */
	auto_free bool *still = xrealloc(NULL, work->set->count, sizeof *still);
	if (apply_check(work->set, work->target, mode, still, err) < 0)
		return -1;
	for (size_t i = 0; i < work->set->count; i++)
		work->needed[i] &= still[i];
	return commit_all(work, err);
}

int apply_changes(const struct change_set *set, int target, enum apply_mode mode,
                  struct error *err) {
	auto_free bool *needed = xrealloc(NULL, set->count, sizeof *needed);
	struct application work = { set, target, -1, needed };
	/* Two applies take turns. A file system without locks loses only that. */
	auto_close int lock = beneath_open(target, "", O_RDONLY | O_DIRECTORY);
	if (lock >= 0 && flock(lock, LOCK_EX) < 0 && errno == EINTR)
		return error_errno(err, ERROR_IO, "wait for another apply");
	clear_staging(target);
	int outcome = apply_check(set, target, mode, needed, err);
	if (outcome == 0 && needs_any(&work))
		outcome = stage_and_commit(&work, mode, err);
	drop_fd(&work.staging);
	clear_staging(target);
	return outcome;
}
