/* resume.h: finds the requests that the --resume file already has results for.
 *
 * A result matches one request with the same tenant and id. A batch answers requests that share
 * both in input order, so N such results answer the first N such requests. */
#pragma once

#include "service/job.h"

struct resume {
	int file; /* locked while the batch runs; -1 if there is none */
	struct resume_entry *items;
	size_t count;
	uint64_t unmatched;     /* results that no request has matched yet */
	uint64_t invalid_lines; /* lines that are not results */
};

#define RESUME_INIT ((struct resume){ .file = -1 })

/* A missing file counts as empty. A truncated last result is removed from the file, so that more
 * can be appended. With `is_shared`, several shards may read the same file at once. */
int resume_load(struct resume *resume, const char *path, bool is_shared, struct error *err);
/* Returns whether an unmatched result has this label, and marks that result as matched. */
bool resume_take(struct resume *resume, const struct label *label);
void resume_free(struct resume *resume);
