/* records.h: the store of undo records, as agentrun-undo(5) describes it. A record's name holds
 * everything needed to find or prune it, so neither opens the record. Private to
 * lib/files/apply. */
#pragma once

#include "files/apply/transaction.h"

enum records_outcome {
	RECORDS_FAILED,
	RECORDS_MOVED,  /* the staging folder itself became the record */
	RECORDS_COPIED, /* the staging folder still exists */
};

/* Keeps the old files of a transaction whose steps have been taken, and prunes the store. */
enum records_outcome records_keep(const struct transaction *work, struct error *err);
/* Lists the names of the records for the real path `folder`, the newest first. *store is the open
 * store, or -1 if there is none yet. */
int records_list(const char *folder, int *store, struct strlist *names, struct error *err);
void records_remove(const char *name);
