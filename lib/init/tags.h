/* tags.h: finds the processes that one command of a session started. Runs in: init.
 *
 * A command's tag is its RLIMIT_LOCKS, a limit that Linux stores but does not use. Every descendant
 * inherits it, even a daemon, so this works on hosts that offer no cgroup. Hostile code can lower
 * its tag, but gains nothing: it may leave background processes anyway, and the session's own caps
 * cover them all. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* For a guest's init. gVisor refuses to set RLIMIT_LOCKS, so the equally unused RLIMIT_RSS stands
 * in. */
void tags_choose_limit(void);
/* Tags the calling process. Returns -1 with errno set. Safe to call after vfork. */
int tags_set(uint64_t tag);
/* The tag of a process, even of a zombie; or 0 if it is gone. */
uint64_t tags_get(pid_t process);
/* Sends SIGKILL to each process with the tag, and returns how many there were. */
size_t tags_kill(uint64_t tag);
/* The CPU time of the processes with the tag, and of the children that they have reaped. */
int64_t tags_cpu_time(uint64_t tag);
