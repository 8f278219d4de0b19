/* stage.c: writes the new files into the staging folders, so that a full disk fails the apply
 * before the target is touched. */
#include <fcntl.h>
#include <time.h>

#include "base/cancel.h"
#include "base/text/text.h"
#include "files/apply/duplicate.h"
#include "files/apply/transaction.h"
#include "files/git/gitdir.h"

struct stager {
	struct transaction *work;
	const struct change_set *set;
	size_t *step_of; /* the step's index for each change */
	void *linked;    /* for changes_first_link */
	void *copies;    /* for duplicate_node */
};

/* A replaced file keeps its owner, and a new one takes the group of a set-group-id folder. */
static void inherit_owner(const struct worktree *target, const char *path, int fd) {
	const char *name;
	auto_close int parent = worktree_open_parent(target, path, &name);
	struct stat info;
	if (parent >= 0 && fstatat(parent, name, &info, AT_SYMLINK_NOFOLLOW) == 0) {
		if (fchown(fd, info.st_uid, info.st_gid) < 0)
			(void)!fchown(fd, (uid_t)-1, info.st_gid);
	} else if (parent >= 0 && fstat(parent, &info) == 0 && (info.st_mode & S_ISGID)) {
		(void)!fchown(fd, (uid_t)-1, info.st_gid);
	}
}

static int write_file(const struct stager *stager, const struct change *change, int staging,
                      const char *name, struct error *err) {
	struct span span;
	struct digest digest;
	if (changes_open(stager->set, change, &span, err) < 0)
		return -1;
	auto_close int from = span.fd;
	auto_close int fd = openat(staging, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0 || contents_copy(span, fd, change->after.method, &digest) < 0)
		return error_errno(err, ERROR_IO, "write %s", change->path);
	if (!text_equal(digest.hex, change->after.sha256.hex))
		return error_set(err, ERROR_IO, "the new %.300s does not match its hash", change->path);
	inherit_owner(stager->work->target, change->path, fd);
	/* Keep the mtime, since build tools compare it. A time in the future is not kept, because make
	 * would then never rebuild the file. */
	const bool is_past = change->modified_at.tv_sec <= time(NULL);
	const struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, change->modified_at };
	if (fchmod(fd, change->after.mode & ACCESSPERMS) < 0 || (is_past && futimens(fd, times) < 0))
		return error_errno(err, ERROR_IO, "set the mode of %s", change->path);
	return 0;
}

static int write_node(struct stager *stager, const struct change *change, int staging,
                      const char *name, struct error *err) {
	const struct change_set *set = stager->set;
	if (set->from == FROM_UNDO)
		return duplicate_node(set->source.top, journal_names((size_t)change->offset).old, staging,
		                      name, &stager->copies) < 0
		           ? error_errno(err, ERROR_IO, "bring back %s", change->path)
		           : 0;
	if (change->link)
		return symlinkat(change->link, staging, name) < 0
		           ? error_errno(err, ERROR_IO, "make the link %s", change->path)
		           : 0;
	const struct change *first = changes_first_link(&stager->linked, change);
	if (first != change) {
		const size_t first_step = stager->step_of[first - set->items];
		const int first_staging =
			stager->work->stagings[stager->work->journal.steps[first_step].staging];
		if (linkat(first_staging, journal_names(first_step).new, staging, name, 0) == 0)
			return 0;
		if (errno != EXDEV)
			return error_errno(err, ERROR_IO, "make the hard link %s", change->path);
	}
	return write_file(stager, change, staging, name, err);
}

/* A new folder is not staged but made in place, so that it inherits its parent's group and default
 * ACL. A folder that an undo restores is staged, so that it keeps its old attributes. */
static bool needs_staging(const struct change_set *set, const struct step *step) {
	if (!step->change || step->after.mode == 0)
		return false;
	return !S_ISDIR(step->after.mode) || (set->from == FROM_UNDO && !S_ISDIR(step->before.mode));
}

static int stage_one(struct stager *stager, size_t index, struct error *err) {
	struct step *step = &stager->work->journal.steps[index];
	const int staging = stager->work->stagings[step->staging];
	const struct step_names names = journal_names(index);
	struct stat info;
	stager->step_of[step->change - stager->set->items] = index;
	if (write_node(stager, step->change, staging, names.new, err) < 0)
		return -1;
	if (fstatat(staging, names.new, &info, AT_SYMLINK_NOFOLLOW) < 0)
		return error_errno(err, ERROR_IO, "look at the new %s", step->path);
	step->new = journal_stamp(&info);
	/* Record the mode that the file really got, since some file systems ignore chmod. Hash a git
	 * index by its entries, so that a later `git status` does not make an undo conflict. */
	if (!S_ISDIR(info.st_mode))
		step->after.mode = file_state_of(&info).mode;
	struct file_state entries = { step->after.mode, step->after.size, .method = HASH_GIT_INDEX };
	if (gitdir_is_index(step->path) && contents_hash(staging, names.new, &entries) == 0)
		step->after = entries;
	return 0;
}

int stage_files(struct transaction *work, const struct change_set *set, struct error *err) {
	auto_free size_t *step_of = xrealloc(NULL, set->count, sizeof *step_of);
	struct stager stager = { .work = work, .set = set, .step_of = step_of };
	int outcome = 0;
	for (size_t i = 0; i < work->journal.count && outcome == 0 && !cancel_is_pending(); i++)
		if (needs_staging(set, &work->journal.steps[i]))
			outcome = stage_one(&stager, i, err);
	changes_forget(&stager.linked);
	duplicate_forget(&stager.copies);
	return cancel_is_pending() ? error_set(err, ERROR_IO, "a signal cancelled the apply") : outcome;
}
