#include "seccomp/filter.h"

#include <linux/seccomp.h>
#include <sys/syscall.h>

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
