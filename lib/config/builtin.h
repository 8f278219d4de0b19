/* builtin.h: what cmd/embed.c compiles into the binary from policies/ and rootfs/. */
#pragma once

#include "base/digest.h"
#include "seccomp/filter.h"
#include "spec/sandbox_spec.h"

struct builtin_policy {
	const char *name;
	const char *text;
	const char *settings; /* the text less its lists of calls, which `filters` stand for; or NULL */
	struct filter_set filters;
	struct digest sha256; /* with the policies that it extends; or empty */
};

/* Each ends with a zeroed row. */
extern const struct builtin_policy builtin_policies[];
extern const struct builtin_file builtin_skeleton[];
