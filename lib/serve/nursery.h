/* nursery.h: starts a server's workers, from a copy of the server as it was before it read any
 * request. A sandbox's init is a fork of its worker, and so holds nothing of other requests; and a
 * fork costs the same however many are waiting. The workers are the server's own children. */
#pragma once

#include "serve/job.h"

struct nursery {
	pid_t pid; /* 0 when there is none */
	int socket;
};

int nursery_start(struct nursery *nursery, struct request *request, const struct service *service,
                  struct error *err);
/* Returns the worker's process id, and gives the server's end of its socket. */
pid_t nursery_spawn(const struct nursery *nursery, bool is_warm, int *socket, struct error *err);
void nursery_stop(struct nursery *nursery);
