/* notify.h: records and answers the calls that the filter refuses. Runs in: the supervisor.
 * No refused call is ever let through: what the program's memory says can change after it is read.
 */
#pragma once

#include "sandbox/files/run_files.h"
#include "sandbox/notify/emulate.h"
#include "sandbox/notify/freezer.h"
#include "spec/outcome.h"

struct notifier {
	int listener;
	const char *denied; /* the calls that the policy names as such */
	struct emulator emulator;
	int rebuilder;    /* the channel to init if renames are passed by here, or else -1 */
	bool is_waiting;  /* for init to rebuild a folder; no other call is served meanwhile */
	uint64_t waiting; /* the id of that rename */
	pid_t init;
	struct run_files *files;
	struct freezer freezer;
	bool
		has_broken_folder; /* a rebuild stopped halfway, so the tree is not what the program made */
};

/* Serves one call, if one is waiting. */
int notify_serve(struct notifier *notifier, struct denials *denied, struct error *err);
/* Lets the rename go on, once init has answered; or fails if the folder is not intact. */
int notify_resume(struct notifier *notifier, bool is_intact, struct error *err);
/* At the end of a run. An init that has reported its end was not in the middle of a rebuild. */
void notify_abandon(struct notifier *notifier, bool has_init_ended);
