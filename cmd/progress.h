/* progress.h: a one-line progress bar on standard error, shown only if that is a terminal. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress {
	bool is_terminal, is_shown;
	int64_t began, next_at;
};

void progress_start(struct progress *progress);
/* Whether it is time to draw the line again. */
bool progress_is_due(const struct progress *progress);
/* `total` is 0 if it is not known. `done` includes `skipped`, which took no time. */
void progress_show(struct progress *progress, uint64_t done, uint64_t skipped, uint64_t total,
                   const char *unit);
/* Erases the line. Call it before printing anything else to the terminal. */
void progress_clear(struct progress *progress);
