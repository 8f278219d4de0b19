/* resume.h: the requests that the file of --resume already answers.
 *
 * A result answers one request of its tenant and id. A batch writes those that share both in the
 * order of their lines, so counting them is enough. */
#pragma once

#include "service/job.h"

struct resume {
	int file; /* locked while the batch runs; -1 if there is none */
	struct answer *items;
	size_t count;
	uint64_t left;   /* results that no request has taken */
	uint64_t strays; /* lines that are no results */
};

#define RESUME_INIT ((struct resume){ .file = -1 })

/* A missing file answers nothing. A last result that was cut short is taken off the file, so that
 * more can be appended. Shards may read one file side by side, if `is_shared`. */
int resume_load(struct resume *answers, const char *path, bool is_shared, struct error *err);
/* Uses one up, if there is one left for that label. */
bool resume_take(struct resume *answers, const struct label *label);
void resume_free(struct resume *answers);
