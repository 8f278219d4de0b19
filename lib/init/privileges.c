#include "init/privileges.h"

#include <cap-ng.h>
#include <grp.h>
#include <linux/securebits.h>
#include <signal.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/io/file.h"
#include "spec/layout.h"

int privileges_reset_signals(struct error *err) {
	/* SIG_DFL as the kernel's struct sigaction. The raw call is used because glibc refuses to
	 * change the two signals that it reserves. */
	const uint64_t by_default[4] = { 0 };
	for (int number = 1; number < NSIG; number++)
		if (number != SIGKILL && number != SIGSTOP &&
		    syscall(SYS_rt_sigaction, number, by_default, NULL, sizeof(uint64_t)) < 0)
			return error_host(err, "reset signal %d", number);
	return 0;
}

int privileges_map_self(int inner_id, int outer_id) {
	if (file_control(AT_FDCWD, "/proc/self/uid_map", "%d %d 1", inner_id, outer_id) < 0 ||
	    (file_control(AT_FDCWD, "/proc/self/setgroups", "deny") < 0 && errno != ENOENT))
		return -1;
	return file_control(AT_FDCWD, "/proc/self/gid_map", "%d %d 1", inner_id, outer_id);
}

int privileges_become_user(bool drop_groups, struct error *err) {
	if (drop_groups && setgroups(0, NULL) < 0)
		return error_host(err, "drop the caller's groups");
	/* Capabilities survive this, because uid 0 has no mapping to change from. */
	if (setresgid(LAYOUT_ID, LAYOUT_ID, LAYOUT_ID) < 0 ||
	    setresuid(LAYOUT_ID, LAYOUT_ID, LAYOUT_ID) < 0)
		return error_host(err, "become the sandbox's user");
	/* A change of ids resets both settings, so they come after it. Init must not be dumpable,
	 * because its memory is a copy of the supervisor's. If the supervisor has died already, init
	 * finds out at its next use of the channel. */
	if (prctl(PR_SET_DUMPABLE, 0) < 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) < 0)
		return error_host(err, "protect the sandbox's init");
	return 0;
}

int privileges_bound(struct error *err) {
	const unsigned long no_root = SECBIT_NOROOT | SECBIT_NOROOT_LOCKED;
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || prctl(PR_SET_SECUREBITS, no_root) < 0)
		return error_host(err, "set no_new_privs");
	/* prctl(2) is called directly: if one of libcap-ng's start-up probes fails, it leaves the
	 * bounding set unchanged and still reports it as empty. */
	unsigned long capability = 0;
	while (prctl(PR_CAPBSET_DROP, capability) == 0)
		capability++;
	if (errno != EINVAL || capability <= CAP_AUDIT_READ)
		return error_host(err, "empty the bounding set");
	return 0;
}

/* A new user namespace has no ambient capabilities. */
int privileges_drop(struct error *err) {
	capng_setpid(
		gettid()); /* It may remember the supervisor's, as clone(2) runs no fork handler. */
	capng_clear(CAPNG_SELECT_CAPS);
	if (capng_apply(CAPNG_SELECT_CAPS) < 0)
		return error_host(err, "drop capabilities");
	struct __user_cap_header_struct self = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };
	if (syscall(SYS_capget, &self, sets) < 0 || (sets[0].permitted | sets[1].permitted) != 0)
		return error_set(err, ERROR_HOST, "some capabilities could not be dropped");
	return 0;
}

int privileges_pass_on_admin(struct error *err) {
	struct __user_cap_header_struct self = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };
	const long outcome = syscall(SYS_capget, &self, sets);
	sets[0].inheritable = CAP_TO_MASK(CAP_SYS_ADMIN);
	if (outcome < 0 || syscall(SYS_capset, &self, sets) < 0 ||
	    prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_SYS_ADMIN, 0, 0) < 0)
		return error_host(err, "keep a capability for the template");
	return 0;
}

int privileges_drop_but_admin(struct error *err) {
	const unsigned admin = CAP_TO_MASK(CAP_SYS_ADMIN);
	struct __user_cap_header_struct self = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { { 0, admin, admin } };
	return syscall(SYS_capset, &self, sets) < 0 ? error_host(err, "drop capabilities") : 0;
}

/* gVisor has no secure bits, and its programs gain nothing from a file's mode or attributes. */
int privileges_leave_guests_root(bool is_machine, struct error *err) {
	struct __user_cap_header_struct self = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };
	if (is_machine && privileges_become_user(true, err) < 0)
		return -1;
	for (unsigned long capability = 0; !is_machine && prctl(PR_CAPBSET_DROP, capability) == 0;)
		capability++;
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || syscall(SYS_capset, &self, none) < 0 ||
	    prctl(PR_SET_DUMPABLE, 0) < 0)
		return error_host(err, "drop the guest's privileges");
	return 0;
}
