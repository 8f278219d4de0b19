/* answers.h: the requests that the file of --resume already answers.
 *
 * A result answers one request of its tenant and id. A batch writes those that share both in the
 * order of their lines, so counting them is enough. */
#pragma once

#include "serve/job.h"

struct answers {
	int file; /* locked while the batch runs; -1 if there is none */
	struct answer *items;
	size_t count;
	uint64_t left;   /* results that no request has taken */
	uint64_t strays; /* lines that are no results */
};

#define ANSWERS_INIT ((struct answers){ .file = -1 })

/* A missing file answers nothing. A last result that was cut short is taken off the file, so that
 * more can be appended. Shards may read one file side by side, if `is_shared`. */
int answers_load(struct answers *answers, const char *path, bool is_shared, struct error *err);
/* Uses one up, if there is one left for that label. */
bool answers_take(struct answers *answers, const struct label *label);
void answers_free(struct answers *answers);
