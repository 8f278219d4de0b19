#include "seccomp/filter.h"

#include <linux/seccomp.h>
#include <sys/syscall.h>

#include "base/io/file.h"

int filter_install(const struct filter *filter, unsigned long flags) {
	const struct {
		unsigned short length;
		const struct sock_filter *code;
	} program = { filter->length, filter->code }; /* struct sock_fprog, with a const. */
	return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
}

int filter_load(const struct filter *filters, unsigned *mode, unsigned *flags, int *listener,
                struct error *err) {
	/* SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV (Linux 5.19): once the supervisor has received a call,
	 * a signal no longer makes that call fail with EINTR. */
	const unsigned wait_killable = 1U << 5;
	*flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | wait_killable;
	*listener = filter_install(&filters[*mode], *flags);
	if (*listener < 0 && errno == EINVAL) {
		*flags &= ~wait_killable;
		*listener = filter_install(&filters[*mode], *flags);
	}
	if (*listener >= 0)
		return 0;
	*flags = 0;
	*mode |= FILTER_NO_LISTENER;
	if (errno == EBUSY && filter_install(&filters[*mode], *flags) == 0)
		return 0;
	return error_host(err, "load the seccomp filter");
}

/* seccomp_load fails once filter_compile has told libseccomp not to probe the kernel. */
int filter_install_rules(scmp_filter_ctx rules) {
	auto_close int fd = file_open_nameless();
	auto_buffer struct buffer code = { 0 };
	const int exported = fd < 0 ? -errno : seccomp_export_bpf(rules, fd);
	if (exported < 0)
		return exported;
	if (lseek(fd, 0, SEEK_SET) < 0 || file_read_all(fd, SIZE_MAX, &code) < 0)
		return -errno;
	const struct filter program = filter_in(&code);
	return filter_install(&program, 0) < 0 ? -errno : 0;
}
