/* transaction.h: the stages of one apply, which apply.c takes in turn. Only lib/apply includes it.
 */
#pragma once

#include "files/apply/journal.h"

struct transaction {
	const struct worktree *target;
	struct journal journal;
	int *stagings; /* one for each of the journal's folders; -1 where there is none */
	size_t staging_count;
	bool is_resumed; /* some steps may have been taken, and the user may have worked on since */
	size_t skipped;  /* steps not taken on resuming, since their path had changed */
};

/* plan.c: turns the needed changes into the journal's steps and folders. */
int plan_steps(const struct apply *apply, const struct finding *findings, struct journal *journal,
               struct error *err);

/* staging.c. Makes the staging folders, and sets the journal's identity. */
int staging_create(struct transaction *work, struct error *err);
/* Opens what a killed apply left. Returns 1 if it had begun to take its steps, and 0 if not. */
int staging_resume(struct transaction *work, struct error *err);
/* Syncs the staged files and makes the journal count: from now on, a kill is made good. */
int staging_seal(struct transaction *work, struct error *err);
/* Removes the staging folders. What it cannot remove, the next apply does. */
void staging_remove(struct transaction *work);
void transaction_free(struct transaction *work);

/* stage.c: writes each new file into its staging folder. */
int stage_files(struct transaction *work, const struct change_set *set, struct error *err);

/* commit.c. Both can start from any point at which either was stopped. */
int commit_steps(struct transaction *work, struct error *err);
int commit_roll_back(struct transaction *work, struct error *err);
/* For a disk too full even for a journal: whether all steps are deletions that the caller may make,
 * and then making them outright. */
bool commit_can_delete_only(const struct transaction *work);
int commit_delete_only(const struct transaction *work, struct error *err);

#define auto_transaction __attribute__((cleanup(transaction_free)))
