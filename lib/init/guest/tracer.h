/* tracer.h: stands in for the seccomp listener, which gVisor lacks. The filter stops a refused call
 * for ptrace(2) instead, and a tracer reports it and makes it fail.
 * Runs in: the first process under gVisor. The guest's init is its child, in a nested PID
 * namespace, so the program can neither see nor signal it. With no tracer, such a call fails with
 * ENOSYS. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

/* Whether this CPU's registers are known. */
bool tracer_is_supported(void);
/* Returns only in the child, with the socket on which the tracer sends REFUSED, and CAPS each time
 * that the child's namespace has come to hold `tasks` tasks. */
int tracer_start(const char *denied, uint64_t tasks, struct error *err);
/* Loads `code`, a filter that was compiled for a listener, and changes it to that end. */
int tracer_load_filter(struct buffer *code, struct error *err);
