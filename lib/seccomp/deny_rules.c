#include "seccomp/deny_rules.h"

#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text/text.h"
#include "seccomp/syscalls.h"

const struct deny_rule deny_rules[] = {
	{ "ptrace process_vm_readv process_vm_writev pidfd_getfd kcmp", EPERM,
	  "debuggers, tracers and LeakSanitizer need --policy debug" },
	{ "clone unshare setns", EPERM,
	  "no new namespace can be made inside, so turn the program's own sandbox off" },
	{ "mount umount2 pivot_root chroot fsopen fsconfig fsmount fspick move_mount open_tree "
	  "open_tree_attr mount_setattr",
	  EPERM, "the sandbox's mounts and root are fixed, and no option changes that" },
	{ "socket socketpair", EPERM,
	  "only Unix, TCP, UDP and route netlink sockets exist inside, and no option adds others" },
	{ "ioctl", ENOTTY,
	  "only ordinary terminal, pipe and socket requests are allowed, and no option adds others" },
	{ "memfd_create shmget msgget semget", ENOSYS,
	  "the watchdog cannot count such memory, so use /dev/shm, or give a cgroup with --cgroup" },
	{ "sched_setaffinity", EPERM,
	  "with no cgroup, a process can choose CPUs only for its own threads" },
	{ "bpf perf_event_open userfaultfd io_uring_enter io_uring_register keyctl add_key "
	  "request_key fanotify_init open_by_handle_at personality modify_ldt move_pages "
	  "migrate_pages process_madvise prlimit64",
	  EPERM, "that part of the kernel stays closed under every built-in policy" },
	{ "reboot kexec_load kexec_file_load init_module finit_module delete_module swapon swapoff "
	  "acct syslog settimeofday clock_settime sethostname setdomainname iopl ioperm quotactl "
	  "quotactl_fd vhangup",
	  EPERM, "no program inside may administer the machine" },
	{ NULL, ENOSYS, "what the policy does not allow appears to be missing from the kernel" },
};

const struct deny_rule *deny_rule_for(const char *name, const char *denied) {
	static const struct deny_rule by_policy = { NULL, EPERM,
		                                        "the policy lists that under syscalls.deny" };
	static const struct deny_rule foreign = {
		NULL, ENOSYS, "32-bit system calls do not work inside, so build the program for 64 bits"
	};
	if (text_has_word(denied, " ", name))
		return &by_policy;
	if (strchr(name, ':'))
		return &foreign;
	const struct deny_rule *row = deny_rules;
	while (row->calls && !text_has_word(row->calls, " ", name))
		row++;
	return row;
}

int deny_rule_errno(uint32_t arch, int number, const char *denied) {
	auto_free char *name = syscalls_name(arch, number);
	return deny_rule_for(name, denied)->errnum;
}
