/* log_append.h: adds records to an audit log that other runs may be adding to.
 * Runs in: the supervisor. Only the log's last lines are read, however long it is. */
#pragma once

#include "audit/log_line.h"

struct receipt {
	uint64_t seq; /* 0 if nothing was logged */
	struct digest sha256;
};

/* Opens the log, creating it if needed, and removes any group or other access. Returns its
 * descriptor. */
int log_open(const char *path, struct error *err);
/* Returns once the record is on disk. `start` and `members` are as in log_line.h, and `path` is
 * for messages. */
int log_append(int fd, const char *path, uint64_t start, const char *members,
               const struct secret_key *key, struct receipt *receipt, struct error *err);
