/* filter.h: a compiled seccomp filter, and loading one. Runs in: init. */
#pragma once

#include <linux/filter.h>
#include <seccomp.h>

#include "base/buffer.h"
#include "base/error.h"

/* Flags that adapt a filter to the host or the workspace. 0 is the standard filter. */
enum filter_mode {
	FILTER_NO_LISTENER = 1, /* the kernel refuses calls itself, so none is recorded */
	FILTER_WATCHDOG = 2,    /* refuse memfds and System V IPC: the watchdog cannot count them */
	FILTER_PINNED = 4,      /* refuse sched_setaffinity: only affinity caps the CPU rate */
	FILTER_RENAMES = 8,     /* the supervisor intercepts rename(2); see rebuild.h */
	FILTER_MODE_COUNT = 16,
};

struct filter {
	const struct sock_filter *code;
	unsigned short length;
};

/* Operations that the supervisor may perform for the program. Each flag is set only if the policy
 * allows every system call that the operation uses. */
enum filter_help {
	HELP_RENAMES = 1,
	HELP_MEMORY_FILES = 2,
	HELP_AFFINITY = 4,
	HELP_DEBUGGERS = 8, /* by not tracing it: a process can have only one tracer */
};

struct filter_set {
	struct filter by_mode[FILTER_MODE_COUNT];
	unsigned helps;
	const char *denied; /* the policy's syscalls.deny list, separated by spaces */
};

/* The result points into `code`. */
static inline struct filter filter_in(const struct buffer *code) {
	return (struct filter){ (void *)code->data,
		                    (unsigned short)(code->size / sizeof(struct sock_filter)) };
}

/* Calls seccomp(SECCOMP_SET_MODE_FILTER) with `flags`, and returns its result. */
int filter_install(const struct filter *filter, unsigned long flags);
/* Loads filters[*mode] and stores its notification descriptor in *listener. The kernel allows one
 * listener per process, so if an inherited filter has one, this adds FILTER_NO_LISTENER to *mode
 * and sets *listener to -1. *flags gets those that the kernel took. */
int filter_load(const struct filter *filters, unsigned *mode, unsigned *flags, int *listener,
                struct error *err);
/* For the small filters that are built at run time. Returns -errno, as libseccomp does. */
int filter_install_rules(scmp_filter_ctx rules);
