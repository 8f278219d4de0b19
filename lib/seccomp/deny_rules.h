/* deny_rules.h: how a call outside the allowlist is answered, and what its user is told.
 * Runs in: the supervisor, and with filter_compile.h for filters that have no listener. */
#pragma once

struct deny_rule {
	const char *calls; /* separated by spaces */
	int errnum;
	const char *reason; /* follows "The sandbox refused CALLS: " */
};

/* Ends with a row that has no calls, and stands for all the rest. */
extern const struct deny_rule deny_rules[];

/* `name` is as syscalls_name gives it. `denied` are the calls that the policy denies by name. */
const struct deny_rule *deny_rule_for(const char *name, const char *denied);
