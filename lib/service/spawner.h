/* spawner.h: a helper process that forks a server's workers. It is a copy of the server from before
 * any request was read. So a worker, and the sandbox's init that is forked from it, holds no other
 * request in its memory, and a fork costs the same however many requests are waiting.
 * CLONE_PARENT makes each worker a child of the server, which signals and reaps it. */
#pragma once

#include "service/job.h"

struct spawner {
	pid_t pid; /* 0 when there is none */
	int socket;
};

enum worker_kind { WORKER_COLD, WORKER_WARM, WORKER_KEEPER /* of a template */ };

/* A worker's main function, which must not return: worker_main, or a test's substitute. `template`
 * is NULL if there is none. */
typedef void worker_entry(int server, enum worker_kind kind, const struct template *template,
                          struct request *request, const struct service *service);

int spawner_start(struct spawner *spawner, worker_entry *entry, struct request *request,
                  const struct service *service, struct error *err);
/* Returns the worker's process id, and stores the server's end of its socket in *socket. */
pid_t spawner_spawn(const struct spawner *spawner, enum worker_kind kind,
                    const struct template *template, int *socket, struct error *err);
void spawner_stop(struct spawner *spawner);
