/* filter_compile.h: compiles a policy's system call lists to BPF. That takes milliseconds, so
 * built-in policies are compiled at build time. For a policy file that changes the lists, a server
 * compiles once as it starts, and otherwise init does. */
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
/* Fills in set->by_mode[mode], unless it has its code. That code is never freed. */
int filter_compile_missing(const struct syscall_lists *lists, unsigned mode, struct filter_set *set,
                           struct error *err);
/* Returns the enum filter_help flags for which `lists` allows every call that is needed. */
unsigned filter_helps(const struct syscall_lists *lists);
void filter_free_lists(struct syscall_lists *lists);

#define auto_calls __attribute__((cleanup(filter_free_lists)))
