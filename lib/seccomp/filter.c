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

int filter_load(const struct filter *filters, unsigned mode, int *listener, struct error *err) {
	/* SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV (Linux 5.19): once the supervisor has received a call,
	 * a signal no longer makes that call fail with EINTR. */
	const unsigned long wait_killable = 1UL << 5;
	*listener = filter_install(&filters[mode], SECCOMP_FILTER_FLAG_NEW_LISTENER | wait_killable);
	if (*listener < 0 && errno == EINVAL)
		*listener = filter_install(&filters[mode], SECCOMP_FILTER_FLAG_NEW_LISTENER);
	if (*listener >= 0)
		return 0;
	if (errno == EBUSY && filter_install(&filters[mode | FILTER_NO_LISTENER], 0) == 0)
		return 0;
	return error_host(err, "load the seccomp filter");
}
