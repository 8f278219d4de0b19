/* spawn.h: finds a command's file and starts it. Runs in: init, unprivileged and filtered. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "spec/command.h"

/* Returns the child's pid. With `has_terminal`, its stdin becomes its controlling terminal. */
pid_t spawn_command(const struct command *command, const int stdio[3], bool has_terminal,
                    struct error *err);
/* Opens a pty, connects init's standard streams to its slave side, and returns the master side. */
int spawn_open_pty(struct error *err);
