/* journal.h: the list of an apply's steps, as agentrun-undo(5) describes it. It lies in the staging
 * folder while the apply runs, and in the undo record afterwards. */
#pragma once

#include "files/apply/apply.h"

#define JOURNAL_FILE "journal"
#define JOURNAL_DRAFT "journal.draft" /* while no step has been taken, or none is left */

/* One path's way from `before` to `after`. */
struct step {
	char *path;
	struct file_state before, after;
	struct stamp old, new;       /* `new` is zeroed unless something was staged */
	size_t staging;              /* which of the journal's folders */
	const struct change *change; /* NULL once stored, and for a folder that is only on the way */
};

struct journal {
	char *identity; /* of the staging folder, so that a journal from elsewhere is never obeyed */
	char *run_id, *command, *undoes; /* each may be empty */
	int64_t time;                    /* nanoseconds since 1970 */
	struct undo_limits undo;
	uint64_t counts[CHANGE_DELETED + 1]; /* by enum change_kind */
	struct strlist folders;              /* one with a staging folder on each mount; "" is first */
	struct step *steps;                  /* in the order in which they are taken */
	size_t count;
};

/* The names of a step's two files in its staging folder. */
struct step_names {
	char old[32], new[32];
};

struct step_names journal_names(size_t step);
struct stamp journal_stamp(const struct stat *info);
bool journal_stamps_match(struct stamp a, struct stamp b);

/* These return -1 with errno set: EBADMSG for a damaged file, and EPROTONOSUPPORT for a later one.
 */
int journal_write(const struct journal *journal, int folder, const char *name);
int journal_read(int folder, const char *name, struct journal *journal);
/* Reads no steps. */
int journal_read_head(int folder, const char *name, struct journal *journal);
void journal_free(struct journal *journal);

#define auto_journal __attribute__((cleanup(journal_free)))
