/* keepers.h: gives a server a template that is neither dead nor old. Each template has a worker as
 * its keeper. One that is replaced stays until its runs have ended. Runs in: the server. */
#pragma once

#include "service/child.h"

enum { KEEPER_COUNT = 2 };

struct keepers {
	struct child children[KEEPER_COUNT];
	struct child *current; /* the keeper of `template`, or NULL */
	struct template template;
	int64_t renew_at;   /* 0 if the server uses no template */
	struct error error; /* why one could not be built; the server clears it once it is printed */
};

/* Waits for the first template. If that fails, the server never gets one. */
void keepers_start(struct keepers *keepers, const struct spawner *spawner);
/* NULL if there is none now. */
const struct template *keepers_template(const struct keepers *keepers);
/* The socket of one of the children is readable. */
void keepers_handle(struct keepers *keepers, struct child *child);
/* Starts the next template if that is due. Returns the time at which to call it again. */
int64_t keepers_renew(struct keepers *keepers, const struct spawner *spawner);
/* Call it after every other worker has been reaped. */
void keepers_stop(struct keepers *keepers);
