/* deny_rules.h: how a call outside the allowlist is answered, and what its user is told.
 * Runs in: the supervisor and a guest's init, and with filter_compile.h for filters that have no
 * listener. */
#pragma once

#include <stdint.h>

struct deny_rule {
	const char *calls; /* separated by spaces */
	int errnum;
	const char *reason; /* follows "The sandbox refused CALLS: " */
};

/* The last row has `calls` NULL, and applies to every call that no other row names. */
extern const struct deny_rule deny_rules[];

/* `name` comes from syscalls_name. `denied` is the policy's syscalls.deny list, space-separated. */
const struct deny_rule *deny_rule_for(const char *name, const char *denied);
int deny_rule_errno(uint32_t arch, int number, const char *denied);
