/* filter_compile.h: makes BPF of a policy's lists. Runs at build time: it takes milliseconds. */
#pragma once

#include "base/buffer.h"
#include "base/strlist.h"
#include "sandbox/filter.h"

struct syscall_lists {
	struct strlist allow;
	struct strlist absent;  /* ENOSYS, unrecorded: runtimes probe for these and do without */
	struct strlist ignored; /* succeed and do nothing */
};

/* Appends an array of struct sock_filter to `code`. */
int filter_compile(const struct syscall_lists *lists, unsigned mode, struct buffer *code,
                   struct error *err);
