/* diagnose.h: finds why this host refused a step of set-up, and the narrowest fix.
 * Runs in: the supervisor, for a failed run and for `doctor` alike. */
#pragma once

#include "spec/protocol.h"

/* The settings that a diagnosis rests on. */
struct host_facts {
	bool is_root;
	bool unprivileged_userns_off; /* Debian's kernel.unprivileged_userns_clone */
	bool apparmor_restricts;      /* Ubuntu's kernel.apparmor_restrict_unprivileged_userns */
	bool apparmor_confines;       /* agentrun runs under an enforcing profile */
	bool has_seccomp_filter;
	const char *kind_turned_off; /* the kind of namespace whose user.max_*_namespaces is 0 */
};

/* Adds the cause to the message, and the fix as the hint, unless the error has a hint already. */
void diagnose_explain(const struct host_facts *facts, enum stage stage, struct error *err);
/* Reads this host's settings and calls diagnose_explain with them. */
void diagnose_failure(enum stage stage, struct error *err);
