#include "files/apply/apply.h"

#include <string.h>

#include "base/clock.h"
#include "base/io/beneath.h"
#include "base/io/file.h"
#include "base/text/utf8.h"
#include "files/apply/lock.h"
#include "files/apply/records.h"
#include "files/apply/transaction.h"

enum { COMMAND_KEPT = 500 };

bool apply_is_unfinished(int top) {
	struct stat info;
	return beneath_stat(top, CHANGES_STAGING, &info) < 0 || info.st_mode != 0;
}

/* Cleans up once every step is committed, keeping an undo record if one is wanted. Returns whether
 * a record was kept. */
static bool finish(struct transaction *work, struct strlist *hints) {
	const struct journal *journal = &work->journal;
	struct error err;
	enum records_outcome outcome = RECORDS_FAILED;
	if (*journal->undoes != '\0')
		records_remove(journal->undoes);
	if (journal->undo.keep_ms > 0 && (outcome = records_keep(work, &err)) == RECORDS_FAILED)
		strlist_adopt(hints, xasprintf("The changes were applied, but cannot be undone: %s; %s.",
		                               err.message, err.hint));
	if (outcome != RECORDS_MOVED)
		staging_remove(work);
	return outcome != RECORDS_FAILED;
}

/* Rolls back after a failure, and adds the resulting state of the folder to `cause`. Returns
 * whether the rollback succeeded. */
static bool roll_back(struct transaction *work, struct error *cause) {
	const struct error first = *cause;
	struct error second;
	if (commit_roll_back(work, &second) == 0) {
		staging_remove(work);
		error_set(cause, first.code, "%.450s, so nothing was written", first.message);
		error_hint(cause, first.code == ERROR_CONFLICT
		                      ? "run again on the folder as it is now"
		                      : "make room, or mend the folder's permissions");
		return true;
	}
	error_set(cause, ERROR_IO, "%.240s; and then %.240s", first.message, second.message);
	error_hint(cause, "the folder is half changed, and its old files are in " CHANGES_STAGING
	                  "; mend the cause, and the next apply or agentrun undo settles it");
	return false;
}

/* Recovers from an interrupted apply. It finishes the apply if it can, and rolls back only
 * otherwise, because the user may already rely on the files that were written. */
static int recover(const struct worktree *target, struct strlist *hints, struct error *err) {
	auto_transaction struct transaction work = { .target = target };
	const int has_begun = staging_resume(&work, err);
	if (has_begun <= 0) {
		if (has_begun == 0)
			staging_remove(&work);
		return has_begun;
	}
	if (commit_steps(&work, err) < 0) {
		if (!roll_back(&work, err))
			return -1;
		strlist_add(hints, "An earlier apply was cut off and could not be finished, so it has been "
		                   "rolled back.");
		return 0;
	}
	finish(&work, hints);
	strlist_adopt(hints, work.skipped == 0
	                         ? xstrdup("An earlier apply was cut off, and has now been finished.")
	                         : xasprintf("An earlier apply was cut off, and has now been finished, "
	                                     "but for %zu paths that had changed since.",
	                                     work.skipped));
	return 0;
}

static int check_in_place(const struct worktree *target, struct error *err) {
	struct stat opened, named;
	if (fstat(target->top, &opened) == 0 && stat(target->path, &named) == 0 &&
	    file_is_same(&opened, &named))
		return 0;
	error_set(err, ERROR_CONFLICT, "%.300s was moved or replaced meanwhile, so nothing was written",
	          target->path);
	return error_hint(err, "run again on the folder as it is now");
}

int apply_lock(const struct worktree *target, struct strlist *hints, struct error *err) {
	auto_close int lock = lock_folder(target, err);
	if (lock < 0 || check_in_place(target, err) < 0 ||
	    (apply_is_unfinished(target->top) && recover(target, hints, err) < 0))
		return -1;
	return take_fd(&lock);
}

static void describe(const struct apply *apply, struct journal *journal) {
	char *command = xstrdup(apply->command ?: "");
	if (strlen(command) > COMMAND_KEPT)
		command[COMMAND_KEPT - utf8_broken_end(command, COMMAND_KEPT)] = '\0';
	journal->command = command;
	journal->run_id = xstrdup(apply->run_id ?: "");
	journal->undoes = xstrdup(apply->undoes ?: "");
	journal->time = clock_read(CLOCK_REALTIME);
	journal->undo = apply->undo;
}

int apply_write(struct apply *apply, struct error *err) {
	auto_transaction struct transaction work = { .target = apply->target };
	auto_free struct finding *findings = xrealloc(NULL, apply->set->count, sizeof *findings);
	describe(apply, &work.journal);
	if (apply_check(apply, findings, err) < 0 ||
	    plan_steps(apply, findings, &work.journal, err) < 0)
		return -1;
	if (work.journal.count == 0) {
		if (apply->undoes)
			records_remove(apply->undoes);
		return 0;
	}
	/* The failure paths below remove the staging folder, so make sure that none exists yet. */
	if (apply_is_unfinished(apply->target->top)) {
		error_set(err, ERROR_IO,
		          "what an earlier apply left is in the way, so nothing was written");
		return error_hint(err, "remove %.300s/" CHANGES_STAGING, apply->target->path);
	}
	if (staging_create(&work, err) < 0 || stage_files(&work, apply->set, err) < 0 ||
	    staging_seal(&work, err) < 0) {
		staging_remove(&work);
		if ((err->errnum == ENOSPC || err->errnum == EDQUOT) && commit_can_delete_only(&work)) {
			strlist_add(apply->hints, "The disk is full, so the deletions cannot be undone.");
			return commit_delete_only(&work, err);
		}
		return error_hint(err,
		                  err->errnum == 0 || err->errnum == EINTR
		                      ? "nothing was written"
		                      : "nothing was written; make room, or mend the folder's permissions");
	}
	if (commit_steps(&work, err) < 0) {
		roll_back(&work, err);
		return -1;
	}
	apply->has_record = finish(&work, apply->hints);
	return 0;
}

int apply_changes(struct apply *apply, struct error *err) {
	auto_close int lock = apply_lock(apply->target, apply->hints, err);
	return lock < 0 ? -1 : apply_write(apply, err);
}
