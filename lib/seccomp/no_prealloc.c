#include "seccomp/no_prealloc.h"

#include <fcntl.h>
#include <seccomp.h>

#include "seccomp/filter.h"

int no_prealloc_load(struct error *err) {
	const uint32_t refusal = SCMP_ACT_ERRNO(EOPNOTSUPP);
	scmp_filter_ctx filter = xcheck(seccomp_init(SCMP_ACT_ALLOW));
	/* The policy's filter answers the calls of other architectures. */
	int outcome = seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW);
	if (outcome == 0)
		outcome = seccomp_rule_add(filter, refusal, SCMP_SYS(fallocate), 1,
		                           SCMP_A1(SCMP_CMP_MASKED_EQ, FALLOC_FL_PUNCH_HOLE, 0));
	if (outcome == 0)
		outcome = filter_install_rules(filter);
	seccomp_release(filter);
	errno = -outcome;
	return outcome < 0 ? error_host(err, "load the session's seccomp filter") : 0;
}
