/* filter.h: a compiled seccomp filter, and loading one. Runs in: init. */
#pragma once

#include <linux/filter.h>

#include "base/error.h"

/* How a filter differs where the host or the workspace needs it. Flags; 0 is the full-strength
 * filter. */
enum filter_mode {
	FILTER_NO_LISTENER = 1, /* the kernel answers refused calls, unrecorded */
	FILTER_WATCHDOG = 2,    /* no kind of memory that the watchdog cannot see */
	FILTER_PINNED = 4,      /* affinity is all that caps the CPU rate */
	FILTER_RENAMES = 8,     /* renames go by the listener, for rebuild.h */
	FILTER_MODE_COUNT = 16,
};

struct filter {
	const struct sock_filter *code;
	unsigned short length;
};

/* What the supervisor may do in the program's place, because the policy allows the calls for it. */
enum filter_help { HELP_RENAMES = 1, HELP_MEMORY_FILES = 2, HELP_AFFINITY = 4 };

struct filter_set {
	struct filter by_mode[FILTER_MODE_COUNT];
	unsigned helps;
	const char *denied; /* the calls that the policy names as such, between spaces */
};

/* As seccomp(2) does, with its flags. */
int filter_install(const struct filter *filter, unsigned long flags);
/* Loads filters[mode] and gives its listener. Where the caller's own filter already has one, it
 * loads the FILTER_NO_LISTENER twin instead, and *listener is -1. */
int filter_load(const struct filter *filters, unsigned mode, int *listener, struct error *err);
