#include "sandbox/notify/emulate.h"

#include <seccomp.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/io/file.h"
#include "seccomp/filter.h"

static int open_nameless_file(const struct emulator *emulator) {
	struct error err;
	if (idmap_own_new_files(&emulator->identity, &err) < 0)
		return -1;
	const int fd = openat(emulator->scratch, ".", O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0700);
	idmap_restore(&emulator->identity);
	return fd;
}

/* Emulates memfd_create(2) with an O_TMPFILE on the scratch tmpfs, where the watchdog can count its
 * memory. Such a file does not support seals. */
static int emulate_memfd(const struct emulator *emulator, int listener,
                         const struct seccomp_notif *call) {
	const unsigned flags = (unsigned)call->data.args[1];
	if (flags & ~(unsigned)MFD_CLOEXEC)
		return EMULATE_DECLINED;
	auto_close int fd = open_nameless_file(emulator);
	if (fd < 0)
		return errno == ENOSPC ? ENOMEM : EMULATE_DECLINED;
	const struct seccomp_notif_addfd addfd = {
		.id = call->id,
		.flags = SECCOMP_ADDFD_FLAG_SEND,
		.srcfd = (unsigned)fd,
		.newfd_flags = flags & MFD_CLOEXEC ? O_CLOEXEC : 0,
	};
	return ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD, &addfd) < 0 ? errno : EMULATE_ANSWERED;
}

/* Translates `inner`, the id of one of `caller`'s threads in the sandbox's PID namespace, to the
 * supervisor's namespace. Returns 0 if there is no such thread. */
static pid_t find_thread(pid_t caller, pid_t inner) {
	auto_free char *path = xasprintf("/proc/%d/task", caller);
	auto_closedir DIR *threads = file_open_folder(AT_FDCWD, path);
	auto_buffer struct buffer status = { 0 };
	for (const struct dirent *entry; threads && (entry = file_next_entry(threads));) {
		auto_free char *file = xasprintf("%s/status", entry->d_name);
		const char *ids =
			file_load(dirfd(threads), file, &status) < 0 ? NULL : strstr(status.data, "\nNSpid:");
		const char *innermost = ids ? memrchr(ids, '\t', 1 + strcspn(ids + 1, "\n")) : NULL;
		if (innermost && strtol(innermost, NULL, 10) == inner)
			return (pid_t)strtol(entry->d_name, NULL, 10);
	}
	return 0;
}

/* Emulates sched_setaffinity(2), limiting the mask to the run's CPUs as a cpuset would. */
static int set_affinity(const struct emulator *emulator, int listener,
                        const struct seccomp_notif *call) {
	const pid_t caller = (pid_t)call->pid, inner = (pid_t)call->data.args[0];
	cpu_set_t wanted = { 0 };
	const size_t size = MIN((unsigned)call->data.args[1], sizeof wanted);
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the program */
	const struct iovec theirs = { (void *)(uintptr_t)call->data.args[2], size };
	if (inner < 0)
		return ESRCH;
	if (process_vm_readv(caller, &(struct iovec){ &wanted, size }, 1, &theirs, 1, 0) < 0)
		return errno == EFAULT ? EFAULT : EMULATE_DECLINED;
	const pid_t thread = inner == 0 ? caller : find_thread(caller, inner);
	/* If the notification is still valid, the caller is alive, so its pid has not been reused. */
	if (thread == 0 || ioctl(listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &call->id) < 0)
		return EMULATE_DECLINED;
	CPU_AND(&wanted, &wanted, &emulator->cpus);
	return sched_setaffinity(thread, sizeof wanted, &wanted) < 0 ? errno : 0;
}

int emulate_call(const struct emulator *emulator, int listener, const struct seccomp_notif *call) {
	if (call->data.arch != seccomp_arch_native())
		return EMULATE_DECLINED;
	if (call->data.nr == SYS_memfd_create && (emulator->helps & HELP_MEMORY_FILES))
		return emulate_memfd(emulator, listener, call);
	if (call->data.nr == SYS_sched_setaffinity && (emulator->helps & HELP_AFFINITY))
		return set_affinity(emulator, listener, call);
	return EMULATE_DECLINED;
}
