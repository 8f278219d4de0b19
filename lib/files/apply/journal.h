/* journal.h: the list of an apply's steps, as agentrun-undo(5) describes it. It is kept in the
 * staging folder while the apply runs, and in the undo record afterwards. */
#pragma once

#include "files/apply/apply.h"

#define JOURNAL_FILE "journal"
/* The journal's name before the first step and during clean-up, when it must not be replayed. */
#define JOURNAL_DRAFT "journal.draft"

/* The change of one path from `before` to `after`. */
struct step {
	char *path;
	struct file_state before, after;
	struct stamp old, new; /* `new` is zeroed unless something was staged */
	size_t staging;        /* index into the journal's `folders` */
	/* NULL in a journal read from disk, and for a parent folder that is not itself a change */
	const struct change *change;
};

struct journal {
	/* the staging folder's inode and birth time, so that a planted journal is never replayed */
	char *identity;
	char *run_id, *command, *undoes; /* each may be empty */
	int64_t time;                    /* nanoseconds since 1970 */
	struct undo_limits undo;
	uint64_t counts[CHANGE_DELETED + 1]; /* by enum change_kind */
	/* for each mount, the folder that holds its staging folder; "" is first */
	struct strlist folders;
	struct step *steps; /* in the order in which they are taken */
	size_t count;
};

/* The names of a step's two files in its staging folder. */
struct step_names {
	char old[32], new[32];
};

struct step_names journal_names(size_t step);
struct stamp journal_stamp(const struct stat *info);
bool journal_stamps_match(struct stamp a, struct stamp b);

/* These return -1 with errno set: EBADMSG for a damaged file, and EPROTONOSUPPORT for one in a
 * newer format. */
int journal_write(const struct journal *journal, int folder, const char *name);
int journal_read(int folder, const char *name, struct journal *journal);
/* Reads only the header, not the folders or the steps. */
int journal_read_head(int folder, const char *name, struct journal *journal);
void journal_free(struct journal *journal);

#define auto_journal __attribute__((cleanup(journal_free)))
