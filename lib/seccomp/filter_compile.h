/* filter_compile.h: makes BPF of a policy's lists. It takes milliseconds, so it runs at build
 * time, and in init only for a policy file that changes the lists. */
#pragma once

#include "base/buffer.h"
#include "base/strlist.h"
#include "seccomp/filter.h"

struct syscall_lists {
	struct strlist allow;
	struct strlist deny;    /* EPERM, recorded */
	struct strlist absent;  /* ENOSYS, unrecorded: runtimes probe for these and do without */
	struct strlist ignored; /* succeed and do nothing */
};

/* Fills the empty `code` with an array of struct sock_filter. */
int filter_compile(const struct syscall_lists *lists, unsigned mode, struct buffer *code,
                   struct error *err);
/* The flags of enum filter_help. */
unsigned filter_helps(const struct syscall_lists *lists);
void filter_free_lists(struct syscall_lists *lists);

#define auto_calls __attribute__((cleanup(filter_free_lists)))
