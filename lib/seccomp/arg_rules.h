/* arg_rules.h: calls that a policy can allow only for some arguments.
 * Runs in: wherever filter_compile.h does. */
#pragma once

#include <seccomp.h>

enum { ARG_RULE_MAX_TESTS = 3 };

/* A call with rows here gets the action of the row that matches, and is refused if none does. */
struct arg_rule {
	const char *calls; /* separated by spaces */
	uint32_t action;
	struct scmp_arg_cmp tests[ARG_RULE_MAX_TESTS]; /* all must hold; unused ones are zeroed */
};

/* Ends with a zeroed row. */
extern const struct arg_rule arg_rules[];

/* Rules that are checked before the allowlist, whatever the policy says. Ends with a zeroed row. */
extern const struct arg_rule arg_rules_first[];

/* Calls in arg_rules that fail with EPERM when no row matches, as they would for any unprivileged
 * user. These refusals are not recorded. */
extern const char arg_rules_unrecorded[];
