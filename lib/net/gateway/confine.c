#include "net/gateway/confine.h"

#include <cap-ng.h>
#include <grp.h>
#include <netinet/in.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>

/* clang-format off */
static const int calls[] = {
	SCMP_SYS(read), SCMP_SYS(write), SCMP_SYS(writev), SCMP_SYS(splice), SCMP_SYS(close),
	SCMP_SYS(accept4), SCMP_SYS(connect), SCMP_SYS(shutdown), SCMP_SYS(getsockname),
	SCMP_SYS(getsockopt), SCMP_SYS(setsockopt), SCMP_SYS(recvfrom), SCMP_SYS(recvmsg),
	SCMP_SYS(sendto), SCMP_SYS(sendmsg), SCMP_SYS(epoll_ctl), SCMP_SYS(epoll_wait),
	SCMP_SYS(epoll_pwait), SCMP_SYS(epoll_pwait2), SCMP_SYS(brk), SCMP_SYS(munmap),
	SCMP_SYS(mremap), SCMP_SYS(madvise), SCMP_SYS(futex), SCMP_SYS(getrandom), SCMP_SYS(getpid),
	SCMP_SYS(clock_gettime), SCMP_SYS(gettimeofday), SCMP_SYS(time), SCMP_SYS(restart_syscall),
	SCMP_SYS(exit_group),
};
/* clang-format on */

/* Returns -errno, as libseccomp does. socket(2) is allowed only for TCP over IPv4 and IPv6: a Unix
 * socket would let the gateway reach the host's services. */
static int load_filter(scmp_filter_ctx filter) {
	static const int families[] = { AF_INET, AF_INET6 };
	int code = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(mmap), 1,
	                            SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, 0));
	for (size_t i = 0; i < COUNT_OF(calls) && code == 0; i++)
		code = seccomp_rule_add(filter, SCMP_ACT_ALLOW, calls[i], 0);
	for (size_t i = 0; i < COUNT_OF(families) && code == 0; i++)
		code = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(socket), 3,
		                        SCMP_A0(SCMP_CMP_EQ, (scmp_datum_t)families[i], 0),
		                        SCMP_A1(SCMP_CMP_MASKED_EQ, 0xf, SOCK_STREAM),
		                        SCMP_A2(SCMP_CMP_EQ, 0, 0));
	return code < 0 ? code : seccomp_load(filter); /* seccomp_load sets no_new_privs. */
}

int confine_gateway(const struct host_identity *identity, struct error *err) {
	const uid_t uid = identity->uid;
	const gid_t gid = identity->gid;
	if (!identity->is_callers &&
	    (setgroups(0, NULL) < 0 || setresgid(gid, gid, gid) < 0 || setresuid(uid, uid, uid) < 0))
		return error_host(err, "give the gateway an unprivileged id");
	capng_clear(CAPNG_SELECT_CAPS);
	/* A change of uid or gid resets the dumpable flag and the parent-death signal, so both are set
	 * after it. */
	if (capng_apply(CAPNG_SELECT_CAPS) < 0 || prctl(PR_SET_DUMPABLE, 0) < 0 ||
	    prctl(PR_SET_PDEATHSIG, SIGKILL) < 0)
		return error_host(err, "drop the gateway's privileges");
	scmp_filter_ctx filter = xcheck(seccomp_init(SCMP_ACT_ERRNO(EPERM)));
	const int code = load_filter(filter);
	seccomp_release(filter);
	errno = -code;
	return code < 0 ? error_host(err, "load the gateway's seccomp filter") : 0;
}
