/* worker.h: does one job in a fork of a server, so that jobs run side by side and each has its own
 * copy of the server's request. The worker is the supervisor of its run. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct worker {
	pid_t pid; /* 0 when there is none */
	int pipe;
	struct buffer answer;
};

typedef void worker_job(void *context, struct buffer *answer);

int worker_start(struct worker *worker, worker_job *job, void *context, struct error *err);
/* Reads what there is, or waits. Returns false once the answer has ended. */
bool worker_read(struct worker *worker);
/* Its run then ends as cancelled. */
void worker_cancel(const struct worker *worker);
/* Waits for it, and returns whether the answer is whole. That stays the caller's to free. */
bool worker_finish(struct worker *worker);
