/* records.h: the store of undo records, as agentrun-undo(5) describes it. A record's name says all
 * that finding and pruning need, so that neither opens a record. Only lib/apply includes it. */
#pragma once

#include "files/apply/transaction.h"

enum records_outcome {
	RECORDS_FAILED,
	RECORDS_MOVED,  /* the staging folder itself became the record */
	RECORDS_COPIED, /* it is still there */
};

/* Keeps the old files of a transaction whose steps have been taken, and prunes the store. */
enum records_outcome records_keep(const struct transaction *work, struct error *err);
/* Lists the names of the records for the real path `folder`, the newest first. *store is the open
 * store, or -1 if there is none yet. */
int records_list(const char *folder, int *store, struct strlist *names, struct error *err);
void records_remove(const char *name);
