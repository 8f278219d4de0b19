/* child.h: a server's handle on one of its workers. Runs in: the server. */
#pragma once

#include "service/worker.h"

struct child {
	pid_t pid; /* 0 when there is none */
	int socket;
	bool is_ready; /* it is warm and has no job, or it keeps a template */
	struct buffer reply;
};

#define CHILD_INIT ((struct child){ .socket = -1 })

int child_spawn(struct child *child, const struct spawner *spawner, enum worker_kind kind,
                const struct template *template, struct error *err);
int child_send_job(const struct child *child, const struct job *job);
/* Blocks until there is one. A worker that has died has WORKER_FAILED. */
struct worker_status child_receive_status(const struct child *child);
/* Reads more of the answer, and blocks if there is none yet. Returns false once it is whole, or the
 * worker has exited. */
bool child_read_answer(struct child *child);
/* Reads the rest, and appends it to `answer`. Returns false if the worker died before its end. */
bool child_take_answer(struct child *child, struct result_summary *summary, struct buffer *answer);
/* Sends SIGTERM, which ends its run as cancelled. These two do nothing if there is no worker. */
void child_cancel(const struct child *child);
void child_reap(struct child *child);
