#include "init/nest.h"

#include <fcntl.h>
#include <linux/membarrier.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/prctl.h>

#include "init/privileges.h"
#include "spec/layout.h"

enum { DESCRIPTORS_AT_FIRST = 1024 };

/* A multi-threaded process waits for an RCU grace period each time its descriptor table grows.
 * Leaving descriptor 1023 open makes every runsc process inherit a table that is large enough. */
static void widen_descriptor_table(void) {
	auto_close int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
	fcntl(nothing, F_DUPFD, DESCRIPTORS_AT_FIRST - 1); /* A failure costs only time. */
}

/* Each runsc process also waits for a grace period when it registers with membarrier(2), which only
 * its KVM platform needs, and there is no /dev/kvm here. The filter fakes success, because an error
 * would make each process print a warning. */
static void skip_barrier_registration(void) {
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	if (seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW) == 0 &&
	    seccomp_rule_add(filter, SCMP_ACT_ERRNO(0), SCMP_SYS(membarrier), 1,
	                     SCMP_A0(SCMP_CMP_EQ, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0)) == 0)
		seccomp_load(filter);
	seccomp_release(filter);
}

/* Enters a user namespace as root, which runsc would otherwise do by executing itself again. A
 * process can write its own uid_map only while it is dumpable. */
int nest_prepare(bool is_gvisor) {
	if (is_gvisor) {
		widen_descriptor_table();
		skip_barrier_registration();
	}
	if (prctl(PR_SET_DUMPABLE, 1) < 0 || unshare(CLONE_NEWUSER | CLONE_NEWNS) < 0)
		return -1;
	return privileges_map_self(0, LAYOUT_ID);
}
