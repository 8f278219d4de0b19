/* jobs.h: init's main loop in a session, where commands run side by side and their background
 * processes outlive them. spec/protocol.h shows the messages.
 * Runs in: init or a guest's init, as PID 1, unprivileged and filtered. */
#pragma once

#include "init/commands.h"

/* Returns 0 when the supervisor has closed the channel. */
int jobs_serve(const struct command_server *server, struct error *err);
