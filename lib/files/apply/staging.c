/* staging.c: an apply's staging folders. The first is at the top of the target and has the journal;
 * there is one more on each other mount that the apply writes to. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/io/beneath.h"
#include "base/io/file.h"
#include "base/io/remove.h"
#include "base/text/text.h"
#include "files/apply/transaction.h"

/* The first staging folder has a fixed name. The others get a suffix unique to this apply, because
 * applies to several worktrees can write to one shared repository. */
static char *name_of(const struct transaction *work, size_t index) {
	return index == 0
	           ? xstrdup(CHANGES_STAGING)
	           : xasprintf(CHANGES_STAGING "-%.16s",
	                       digest_of(work->journal.identity, strlen(work->journal.identity)).hex);
}

/* Identifies a staging folder by inode number and birth time, which a journal that arrived in an
 * archive or a git clone cannot forge. */
static char *identify(int staging) {
	struct statx info = { 0 };
	if (statx(staging, "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &info) < 0)
		return NULL;
	return xasprintf("%llu %lld.%09u", info.stx_ino, info.stx_btime.tv_sec, info.stx_btime.tv_nsec);
}

static int open_next(struct transaction *work, bool makes) {
	const size_t index = work->staging_count++;
	auto_free char *name = name_of(work, index);
	auto_close int folder =
		worktree_open_folder(work->target, index == 0 ? "" : work->journal.folders.items[index]);
	work->stagings = xrealloc(work->stagings, work->staging_count, sizeof *work->stagings);
	work->stagings[index] = folder < 0 || (makes && mkdirat(folder, name, S_IRWXU) < 0)
	                            ? -1
	                            : beneath_open(folder, name, O_RDONLY | O_DIRECTORY);
	return work->stagings[index];
}

int staging_create(struct transaction *work, struct error *err) {
	struct journal *journal = &work->journal;
	if (open_next(work, true) < 0 || !(journal->identity = identify(work->stagings[0])) ||
	    (journal->folders.count > 1 &&
	     journal_write(journal, work->stagings[0], JOURNAL_DRAFT) < 0))
		return error_errno(err, ERROR_IO, "write into %s", work->target->path);
	/* If the apply is killed, this stops `git add -A` and `git clean` from touching the folder. */
	if (file_create(work->stagings[0], ".gitignore", "*\n", 2) < 0)
		return error_errno(err, ERROR_IO, "write into %s", work->target->path);
	for (size_t i = 1; i < journal->folders.count; i++)
		if (open_next(work, true) < 0)
			return error_errno(err, ERROR_IO, "write into %s", journal->folders.items[i]);
	return 0;
}

int staging_seal(struct transaction *work, struct error *err) {
	const int first = work->stagings[0];
	if (journal_write(&work->journal, first, JOURNAL_DRAFT) < 0)
		return error_errno(err, ERROR_IO, "write the journal");
	for (size_t i = 0; i < work->staging_count; i++)
		if (syncfs(work->stagings[i]) < 0)
			return error_errno(err, ERROR_IO, "sync the new files");
	if (renameat(first, JOURNAL_DRAFT, first, JOURNAL_FILE) < 0)
		return error_errno(err, ERROR_IO, "write the journal");
	return 0;
}

static int refuse_leftover(const struct transaction *work, struct error *err) {
	return error_hint(
		err, "look at the files in %.300s/" CHANGES_STAGING ", and then remove that folder",
		work->target->path);
}

int staging_resume(struct transaction *work, struct error *err) {
	struct journal *journal = &work->journal;
	work->is_resumed = true;
	if (open_next(work, false) < 0) {
		if (errno == ENOENT || errno == ENOTDIR || errno == ELOOP)
			return 0;
		error_errno(err, ERROR_IO, "open what an earlier apply left");
		return refuse_leftover(work, err);
	}
	const bool has_begun = journal_read(work->stagings[0], JOURNAL_FILE, journal) == 0;
	auto_free char *identity = has_begun || errno == ENOENT ? identify(work->stagings[0]) : NULL;
	if (!identity) {
		error_errno(err, ERROR_IO, "read the journal of an earlier apply");
		return refuse_leftover(work, err);
	}
	if (!has_begun && journal_read(work->stagings[0], JOURNAL_DRAFT, journal) < 0)
		return 0;
	if (!text_equal(identity, journal->identity)) {
		if (!has_begun)
			return 0;
		error_set(err, ERROR_CONFLICT,
		          "the folder has an unfinished apply that was not begun here");
		return refuse_leftover(work, err);
	}
	while (work->staging_count < journal->folders.count) {
		if (open_next(work, false) < 0 && has_begun) {
			error_errno(err, ERROR_IO, "open an earlier apply's files in %s",
			            journal->folders.items[work->staging_count - 1]);
			return refuse_leftover(work, err);
		}
	}
	return has_begun;
}

void staging_remove(struct transaction *work) {
	const int first = work->staging_count > 0 ? work->stagings[0] : -1;
	/* Retire the journal first. If it outlived the staged files, recovery would take their absence
	 * to mean that the steps were done. */
	if (first >= 0 && renameat(first, JOURNAL_FILE, first, JOURNAL_DRAFT) < 0 && errno != ENOENT &&
	    unlinkat(first, JOURNAL_FILE, 0) < 0 && errno != ENOENT)
		return;
	for (size_t i = work->staging_count; i-- > 0;) {
		auto_free char *name = name_of(work, i);
		auto_close int folder =
			worktree_open_folder(work->target, i == 0 ? "" : work->journal.folders.items[i]);
		if (folder < 0 ? errno != ENOENT : remove_tree(folder, name) < 0)
			return;
	}
}

void transaction_free(struct transaction *work) {
	for (size_t i = 0; i < work->staging_count; i++)
		drop_fd(&work->stagings[i]);
	free(work->stagings);
	journal_free(&work->journal);
}
