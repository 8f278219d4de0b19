/* notify.h: records and answers the calls that the filter refuses. Runs in: the supervisor.
 * No refused call is ever let through: what the program's memory says can change after it is read.
 */
#pragma once

#include "report/result.h"
#include "supervise/emulate.h"

struct notifier {
	int listener;
	const char *denied; /* the calls that the policy names as such */
	struct emulator emulator;
	int rebuilder;    /* the channel to init if renames are passed by here, or else -1 */
	bool is_waiting;  /* for init to rebuild a folder; no other call is served meanwhile */
	uint64_t waiting; /* the id of that rename */
};

/* Serves one call, if one is waiting. */
int notify_serve(struct notifier *notifier, struct denials *denied, struct error *err);
/* Lets the rename go on, once init has answered. */
int notify_resume(struct notifier *notifier, struct error *err);
