/* spawn.h: finds a command's file and starts it. Runs in: init, unprivileged and filtered. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "spec/command.h"
#include "spec/protocol.h"

/* Returns the child's pid. Init itself moves to the command's working directory. */
pid_t spawn_command(const struct command *command, const int stdio[3], const struct start *order,
                    struct error *err);
/* Opens a pty, connects init's standard streams to its slave side, and returns the master side. */
int spawn_open_pty(struct error *err);
