/* notify.h: records and answers the calls that the filter refuses. Runs in: the supervisor. A
 * refused call is never continued, because the program could change its arguments in memory after
 * the supervisor has read them. */
#pragma once

#include "sandbox/files/run_files.h"
#include "sandbox/notify/emulate.h"
#include "sandbox/notify/freezer.h"
#include "spec/outcome.h"

struct notifier {
	int listener;
	const char *denied; /* the calls that the policy denies by name */
	struct emulator emulator;
	int rebuilder;    /* the channel to init if the supervisor intercepts rename(2), or -1 */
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
/* Counts a refused call, and returns the errno to answer it with. */
int notify_record(const struct notifier *notifier, struct denials *denied,
                  const struct refused_call *call);
/* Lets the rename go on, once init has answered; or fails if the folder is not intact. */
int notify_resume(struct notifier *notifier, bool is_intact, struct error *err);
/* Call it when a command ends. A pending rebuild marks the tree as broken, unless init has sent
 * EXITED, which it never does in the middle of a rebuild. */
void notify_abandon(struct notifier *notifier, bool has_init_ended);
