/* filter.h: a compiled seccomp filter, and loading one. Runs in: init. */
#pragma once

#include <linux/filter.h>

#include "base/error.h"

/* How a filter differs where the host or the workspace needs it. Flags; 0 is the full-strength
 * filter. */
enum filter_mode {
	FILTER_NO_LISTENER = 1, /* the kernel answers refused calls, unrecorded */
	FILTER_WATCHDOG = 2,    /* refuse memory that the watchdog cannot measure */
	FILTER_PINNED = 4,      /* intercept sched_setaffinity(2): only affinity caps CPU use */
	FILTER_RENAMES = 8,     /* the supervisor intercepts rename(2); see init/rebuild.h */
	FILTER_MODE_COUNT = 16,
};

struct filter {
	const struct sock_filter *code;
	unsigned short length;
};

/* The calls that the supervisor may emulate or assist. A flag is set only if the policy allows
 * every call involved. */
enum filter_help { HELP_RENAMES = 1, HELP_MEMORY_FILES = 2, HELP_AFFINITY = 4 };

struct filter_set {
	struct filter by_mode[FILTER_MODE_COUNT];
	unsigned helps;
	const char *denied; /* the calls that the policy denies by name, space-separated */
};

/* Calls seccomp(2) with SECCOMP_SET_MODE_FILTER and `flags`, and returns its result. */
int filter_install(const struct filter *filter, unsigned long flags);
/* Loads filters[mode] and stores its notification descriptor in *listener. If an inherited filter
 * already has a listener (EBUSY), loads the FILTER_NO_LISTENER variant and sets *listener to -1. */
int filter_load(const struct filter *filters, unsigned mode, int *listener, struct error *err);
