/* commit.c: carries out a journal's steps, or rolls them back. Step N moves the existing file at
 * its path to N.old in the staging folder, then moves N.new to the path. Which of those files exist
 * shows how far a step has got, so progress never needs to be recorded. */
#include <stdio.h>

#include "base/io/file.h"
#include "base/text/text.h"
#include "files/apply/transaction.h"
#include "files/git/restat.h"

/* The current state of one step's files. */
struct position {
	int parent; /* -1 if the folder that holds the path is missing */
	const char *name;
	int staging;
	struct step_names names;
	struct stamp now;
	bool has_old, has_new;
};

static void position_free(struct position *at) {
	drop_fd(&at->parent);
}

#define auto_position __attribute__((cleanup(position_free)))

static int look_at(int folder, const char *name, struct stamp *stamp) {
	struct stat info = { 0 };
	if (fstatat(folder, name, &info, AT_SYMLINK_NOFOLLOW) < 0 && errno != ENOENT)
		return -1;
	*stamp = journal_stamp(&info);
	return 0;
}

static int find_position(const struct transaction *work, size_t index, bool is_first_try,
                         struct position *at) {
	const struct step *step = &work->journal.steps[index];
	struct stamp old = { 0 }, new = step->new;
	at->staging = work->stagings[step->staging];
	at->names = journal_names(index);
	at->parent = worktree_open_parent(work->target, step->path, &at->name);
	if (at->parent < 0 ? errno != ENOENT && errno != ENOTDIR && errno != ELOOP
	                   : look_at(at->parent, at->name, &at->now) < 0)
		return -1;
	if (!is_first_try && (look_at(at->staging, at->names.old, &old) < 0 ||
	                      look_at(at->staging, at->names.new, &new) < 0))
		return -1;
	at->has_old = old.mode != 0;
	at->has_new = new.mode != 0;
	return 0;
}

static bool stays_folder(const struct step *step) {
	return S_ISDIR(step->before.mode) && S_ISDIR(step->after.mode);
}

static bool is_done(const struct step *step, const struct position *at) {
	if (step->new.mode != 0)
		return !at->has_new;
	if (step->after.mode == 0)
		return at->has_old || at->now.mode == 0;
	return S_ISDIR(at->now.mode);
}

/* Fails with ENOTEMPTY if the folder has anything in it. */
static int move_folder_out(const struct position *at) {
	auto_closedir DIR *folder = file_open_folder(at->parent, at->name);
	if (folder && file_next_entry(folder))
		errno = ENOTEMPTY;
	if (!folder || errno != 0)
		return -1;
	if (renameat(at->parent, at->name, at->staging, at->names.old) == 0)
		return 0;
	/* rename(2) needs write access to the folder being moved, but rmdir(2) does not. So remove the
	 * folder, and leave an empty one in staging to stand for it. */
	if (errno != EACCES || mkdirat(at->staging, at->names.old, S_IRWXU) < 0)
		return -1;
	return unlinkat(at->parent, at->name, AT_REMOVEDIR);
}

/* When a file replaces a file, the old one is hard-linked into staging rather than moved, so that
 * the path never disappears. */
static int move_old_out(const struct step *step, const struct position *at) {
	if (S_ISDIR(at->now.mode))
		return move_folder_out(at);
	if (step->after.mode != 0 && !S_ISDIR(step->after.mode) &&
	    linkat(at->parent, at->name, at->staging, at->names.old, 0) == 0)
		return 0;
	return renameat(at->parent, at->name, at->staging, at->names.old);
}

static int move_new_in(const struct step *step, const struct position *at) {
	if (step->new.mode != 0)
		return renameat(at->staging, at->names.new, at->parent, at->name);
	return step->after.mode == 0 ? 0 : mkdirat(at->parent, at->name, S_IRWXU);
}

static int update_index(const struct transaction *work, const struct step *step,
                        const struct position *at) {
	if (step->after.method != HASH_GIT_INDEX || *work->journal.undoes != '\0')
		return 0;
	auto_free char *own = worktree_index_path(work->target);
	return text_equal(step->path, own)
	           ? restat_on_host(at->staging, at->names.new, work->target->top)
	           : 0;
}

static int take_step(struct transaction *work, size_t index, struct error *err) {
	const struct step *step = &work->journal.steps[index];
	auto_position struct position at = { .parent = -1 };
	if (find_position(work, index, !work->is_resumed, &at) < 0)
		return error_errno(err, ERROR_IO, "reach %s", step->path);
	if (is_done(step, &at))
		return 0;
	const bool is_halfway = at.has_old && at.now.mode == 0;
	if (at.parent < 0 || !(is_halfway || journal_stamps_match(at.now, step->old))) {
		work->skipped++;
		return work->is_resumed
		           ? 0
		           : error_set(err, ERROR_CONFLICT, "%.300s changed during the apply", step->path);
	}
	if (update_index(work, step, &at) < 0)
		return error_errno(err, ERROR_IO, "write %s", step->path);
	if (at.now.mode != 0 && !at.has_old && move_old_out(step, &at) < 0) {
		/* Keep a folder that still contains held or masked files, or is a mount point. */
		if (step->after.mode == 0 && S_ISDIR(at.now.mode) && (errno == ENOTEMPTY || errno == EBUSY))
			return 0;
		return error_errno(err, ERROR_IO, "%s %s", step->after.mode ? "replace" : "delete",
		                   step->path);
	}
	return move_new_in(step, &at) < 0 ? error_errno(err, ERROR_IO, "write %s", step->path) : 0;
}

/* Whether what is at the path is what the step put there. */
static bool holds_new(const struct step *step, const struct position *at) {
	if (step->after.mode == 0 || stays_folder(step) || (step->before.mode != 0 && !at->has_old))
		return false;
	if (step->new.mode == 0)
		return S_ISDIR(at->now.mode);
	return !at->has_new && journal_stamps_match(at->now, step->new);
}

static int move_new_out(const struct step *step, const struct position *at) {
	if (step->new.mode != 0)
		return renameat(at->parent, at->name, at->staging, at->names.new);
	if (unlinkat(at->parent, at->name, AT_REMOVEDIR) == 0)
		return 0;
	/* Keep a new folder that the user has put files in. */
	return errno == ENOTEMPTY && !at->has_old ? 0 : -1;
}

static int take_step_back(const struct transaction *work, size_t index) {
	const struct step *step = &work->journal.steps[index];
	auto_position struct position at = { .parent = -1 };
	if (find_position(work, index, false, &at) < 0)
		return -1;
	const bool is_in = holds_new(step, &at);
	if (is_in && move_new_out(step, &at) < 0)
		return -1;
	if (!at.has_old || (!is_in && at.now.mode != 0))
		return 0;
	return renameat(at.staging, at.names.old, at.parent, at.name);
}

/* Sets a folder's mode, preserving its set-group-id bit. A `mode` of 0 just adds u+rwx. */
static int set_folder_mode(const struct transaction *work, const char *path, mode_t mode) {
	auto_close int folder = worktree_open_folder(work->target, path);
	auto_free char *self = xasprintf("/proc/self/fd/%d", folder);
	struct stat info;
	if (folder < 0)
		return errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? 0 : -1;
	if (fstat(folder, &info) < 0)
		return -1;
	const mode_t wanted = mode ? mode | (info.st_mode & S_ISGID) : info.st_mode | S_IRWXU;
	return wanted == info.st_mode ? 0 : chmod(self, wanted & ALLPERMS);
}

/* Gives the owner access to every folder in the journal. Errors are ignored: if the access was
 * needed, a later step fails and reports it. */
static void make_folders_writable(const struct transaction *work) {
	const struct journal *journal = &work->journal;
	for (const struct step *step = journal->steps; step < journal->steps + journal->count; step++)
		if (S_ISDIR(step->before.mode) || S_ISDIR(step->after.mode))
			set_folder_mode(work, step->path, 0);
}

/* Runs last, and on inner folders first, because a folder's final mode may deny its owner
 * access. */
static int set_folder_modes(const struct transaction *work, bool is_forward, struct error *err) {
	for (size_t i = work->journal.count; i-- > 0;) {
		const struct step *step = &work->journal.steps[i];
		const mode_t mode =
			is_forward && S_ISDIR(step->after.mode) ? step->after.mode : step->before.mode;
		if (S_ISDIR(mode) && set_folder_mode(work, step->path, mode) < 0)
			return error_errno(err, ERROR_IO, "set the mode of %s", step->path);
	}
	return 0;
}

int commit_steps(struct transaction *work, struct error *err) {
	make_folders_writable(work);
	for (size_t i = 0; i < work->journal.count; i++)
		if (take_step(work, i, err) < 0)
			return -1;
	return set_folder_modes(work, true, err);
}

int commit_roll_back(struct transaction *work, struct error *err) {
	make_folders_writable(work);
	for (size_t i = work->journal.count; i-- > 0;)
		if (take_step_back(work, i) < 0)
			return error_errno(err, ERROR_IO, "put back %s", work->journal.steps[i].path);
	return set_folder_modes(work, false, err);
}

bool commit_can_delete_only(const struct transaction *work) {
	const struct journal *journal = &work->journal;
	for (const struct step *step = journal->steps; step < journal->steps + journal->count; step++) {
		const char *name;
		auto_close int parent = worktree_open_parent(work->target, step->path, &name);
		if (step->after.mode != 0 || faccessat(parent, ".", W_OK | X_OK, AT_EACCESS) < 0)
			return false;
	}
	return true;
}

int commit_delete_only(const struct transaction *work, struct error *err) {
	const struct journal *journal = &work->journal;
	for (const struct step *step = journal->steps; step < journal->steps + journal->count; step++) {
		const bool is_folder = S_ISDIR(step->before.mode);
		const char *name;
		struct stamp now = { 0 };
		auto_close int parent = worktree_open_parent(work->target, step->path, &name);
		if (!is_folder && look_at(parent, name, &now) == 0 && !journal_stamps_match(now, step->old))
			error_set(err, ERROR_CONFLICT, "%.300s changed during the apply", step->path);
		else if (unlinkat(parent, name, is_folder ? AT_REMOVEDIR : 0) < 0 && errno != ENOTEMPTY &&
		         errno != EBUSY)
			error_errno(err, ERROR_IO, "delete %s", step->path);
		else
			continue;
		return error_hint(err, "the disk was too full for a journal, so earlier deletions stand");
	}
	return 0;
}
