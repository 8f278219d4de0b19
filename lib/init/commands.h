/* commands.h: init's main loop. It runs each command that the supervisor sends, reaps its processes
 * and keeps its deadline. spec/protocol.h shows the messages.
 * Runs in: init or a guest's init, as PID 1, unprivileged and filtered. The hostile program runs
 * beside it, and init reads nothing from the program except wait statuses. */
#pragma once

#include <sys/resource.h>

#include "spec/command.h"
#include "spec/protocol.h"

struct command_server {
	int channel;
	bool limits_processes; /* by RLIMIT_NPROC */
	uint64_t helpers;      /* the tasks besides init that count toward that limit */
};

/* Returns 0 after the last command, or when the supervisor has closed the channel. */
int commands_serve(const struct command_server *server, struct error *err);
/* Kills and reaps every other process of the PID namespace. */
long commands_kill_all(void); /* Returns the largest resident size among them, in KiB. */

/* The rest is shared with jobs.c. */

/* Blocks SIGCHLD, so that it interrupts only a ppoll that unblocks it. */
int commands_watch_children(struct error *err);
/* Decodes the command in the file of an EXEC. */
int commands_load(int file, size_t size, struct command *command, struct error *err);
int64_t commands_cpu_time(const struct rusage *used);
