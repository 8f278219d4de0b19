/* freezer.h: briefly stops every thread of a sandbox. Runs in: the supervisor.
 *
 * A short-lived child attaches to each with ptrace, and its exit lets them all go on. Unlike
 * SIGSTOP, that does not show to a shell's job control, and unlike a cgroup's freezer it works on
 * every host. A call such as epoll_wait returns EINTR, as it does after either. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>
#include <sys/types.h>

#include "spec/runtime.h"

struct freezer {
	pid_t tracer; /* 0 when nothing is stopped */
	int socket;
};

/* Stops every thread except `init` and `caller`, which is blocked waiting for the supervisor.
 * Returns false, with nothing stopped, if a thread does not stop within 2 s, or if a process has
 * its working directory or an open folder within `folder`, a path inside the sandbox. */
bool freezer_start(struct freezer *freezer, pid_t init, pid_t caller, const char *folder);
/* Stops every thread of the PID namespace except `init`. `proc` is that namespace's own /proc,
 * which shows whether a process was missed. A runtime's nested namespaces are included. With
 * a `delay`, it returns at once, and the threads stop only if freezer_end has not come by then. */
bool freezer_start_all(struct freezer *freezer, pid_t init, const struct stat *namespace, int proc,
                       const struct runtime *runtime, int64_t delay);
void freezer_end(struct freezer *freezer);
