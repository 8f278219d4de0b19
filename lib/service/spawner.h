/* spawner.h: starts a server's workers, from a copy of the server as it was before it read any
 * request. A sandbox's init is a fork of its worker, and so holds nothing of other requests; and a
 * fork costs the same however many are waiting. The workers are the server's own children. */
#pragma once

#include "service/job.h"

struct spawner {
	pid_t pid; /* 0 when there is none */
	int socket;
};

int spawner_start(struct spawner *spawner, struct request *request, const struct service *service,
                  struct error *err);
/* Returns the worker's process id, and gives the server's end of its socket. */
pid_t spawner_spawn(const struct spawner *spawner, bool is_warm, int *socket, struct error *err);
void spawner_stop(struct spawner *spawner);
