/* transaction.h: the stages of one apply, which apply.c runs in order. Private to
 * lib/files/apply. */
#pragma once

#include "files/apply/journal.h"

struct transaction {
	const struct worktree *target;
	struct journal journal;
	int *stagings; /* one for each of the journal's folders; -1 where there is none */
	size_t staging_count;
	/* recovering: some steps may be done, and the user may have changed files since */
	bool is_resumed;
	size_t skipped; /* steps not taken on resuming, since their path had changed */
};

/* plan.c: turns the needed changes into the journal's steps and folders. */
int plan_steps(const struct apply *apply, const struct finding *findings, struct journal *journal,
               struct error *err);

/* staging.c. Makes the staging folders, and sets the journal's identity. */
int staging_create(struct transaction *work, struct error *err);
/* Opens the staging folders of an interrupted apply. Returns 1 if its journal was sealed, so that
 * steps may have been taken, and 0 if not. */
int staging_resume(struct transaction *work, struct error *err);
/* Syncs the staged files, then renames the journal to its final name. If the process is killed
 * after this, the next apply finishes the job. */
int staging_seal(struct transaction *work, struct error *err);
/* Removes the staging folders. If that fails, the next apply tries again. */
void staging_remove(struct transaction *work);
void transaction_free(struct transaction *work);

/* stage.c: writes each new file into its staging folder. */
int stage_files(struct transaction *work, const struct change_set *set, struct error *err);

/* commit.c. Either function can resume from wherever either of them was interrupted. */
int commit_steps(struct transaction *work, struct error *err);
int commit_roll_back(struct transaction *work, struct error *err);
/* The fallback for a disk too full to hold a journal. commit_can_delete_only checks that every step
 * is a deletion that the caller has permission for; commit_delete_only then deletes, with no
 * undo. */
bool commit_can_delete_only(const struct transaction *work);
int commit_delete_only(const struct transaction *work, struct error *err);

#define auto_transaction __attribute__((cleanup(transaction_free)))
