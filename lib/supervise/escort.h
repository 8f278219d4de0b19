/* escort.h: starts and ends the gateway and its minter. Runs in: the supervisor. */
#pragma once

#include "report/result.h"
#include "request/request.h"

struct escort {
	pid_t gateway, minter; /* 0 when there is none */
	int channel;           /* to the gateway */
	int inits_end;         /* of the channel between init and the gateway */
};

#define ESCORT_INIT ((struct escort){ .channel = -1, .inits_end = -1 })

/* Does nothing for a run with no grant. */
int escort_start(struct escort *escort, const struct request *request, struct result *result,
                 struct error *err);
/* Lets the gateway deliver until `deadline`. Fails if it had died before it was told to stop. */
int escort_finish(struct escort *escort, int64_t deadline, struct result *result,
                  struct error *err);
