/* program.h: starts the compiler and the program, reaps, and keeps the deadline.
 * Runs in: init, unprivileged and filtered, beside the hostile program. Of that it reads only
 * wait statuses. */
#pragma once

#include "init/init_state.h"

/* Returns once init is the only process left. */
int program_run(const struct sandbox *box, struct ending *ending, struct error *err);
/* Kills and reaps every other process. */
void program_end_the_rest(void);
/* Makes a new pty the standard streams, and returns its master side. */
int program_open_pty(struct error *err);
