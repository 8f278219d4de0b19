#include "filter_check.h"

#include <netinet/in.h>
#include <sched.h>
#include <seccomp.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

#include "base/text/text.h"
#include "config/sections.h"
#include "seccomp/arg_rules.h"
#include "seccomp/deny_rules.h"
#include "seccomp/syscalls.h"

#define ALLOWED SECCOMP_RET_ALLOW
#define FAILS(errnum) (SECCOMP_RET_ERRNO | (errnum))
#define REFUSED SECCOMP_RET_USER_NOTIF
#define HIGH (UINT64_C(1) << 32)

static const struct {
	const char *call;
	uint64_t args[4];
	uint32_t answer;
} samples[] = {
	{ "clone", { CLONE_VM | CLONE_THREAD }, ALLOWED },
	{ "clone", { CLONE_NEWUSER }, REFUSED },
	{ "clone", { HIGH | CLONE_NEWNS }, REFUSED },
	{ "unshare", { CLONE_FS }, ALLOWED },
	{ "unshare", { 0x80 /* CLONE_NEWTIME */ }, REFUSED },
	{ "socket", { AF_UNIX, SOCK_SEQPACKET }, ALLOWED },
	{ "socket", { AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, IPPROTO_TCP }, ALLOWED },
	{ "socket", { AF_INET, SOCK_DGRAM | SOCK_NONBLOCK }, ALLOWED },
	{ "socket", { AF_INET, SOCK_STREAM, IPPROTO_MPTCP }, FAILS(EPROTONOSUPPORT) },
	{ "socket", { AF_INET, SOCK_STREAM, IPPROTO_SCTP }, REFUSED },
	{ "socket", { AF_INET, SOCK_SEQPACKET }, REFUSED },
	{ "socket", { AF_INET, SOCK_RAW }, REFUSED },
	{ "socket", { AF_NETLINK, SOCK_RAW, 0 }, ALLOWED },
	{ "socket", { AF_NETLINK, SOCK_RAW, 12 /* netfilter */ }, REFUSED },
	{ "socket", { AF_VSOCK, SOCK_STREAM }, REFUSED },
	{ "socket", { HIGH | AF_PACKET, SOCK_DGRAM }, REFUSED },
	{ "socket", { AF_ALG, SOCK_SEQPACKET }, REFUSED },
	{ "socketpair", { AF_TIPC, SOCK_STREAM }, REFUSED },
	{ "ioctl", { 0, TCGETS }, ALLOWED },
	{ "ioctl", { 0, FIONBIO }, ALLOWED },
	{ "ioctl", { 0, FIOCLEX }, ALLOWED },
	{ "ioctl", { 0, (uint64_t)(int)TIOCGPTN }, ALLOWED }, /* as musl extends it */
	{ "ioctl", { 0, TIOCSTI }, REFUSED },
	{ "ioctl", { 0, HIGH | TIOCSTI }, REFUSED },
	{ "ioctl", { 0, TIOCLINUX }, REFUSED },
	{ "ioctl", { 0, TIOCSETD }, REFUSED },
	{ "ioctl", { 0, 0x40049409 /* FICLONE */ }, FAILS(ENOTTY) },
	{ "personality", { 0xffffffff }, ALLOWED },
	{ "personality", { 0x0100000 /* MMAP_PAGE_ZERO */ }, REFUSED },
	{ "prlimit64", { 0, RLIMIT_NOFILE, 1, 1 }, ALLOWED },
	{ "prlimit64", { 0, RLIMIT_RTTIME, 1, 0 }, ALLOWED },
	{ "prlimit64", { 0, RLIMIT_CORE, 0, 1 }, ALLOWED },
	{ "prlimit64", { 0, RLIMIT_CORE, 1, 0 }, FAILS(0) },
	{ "prlimit64", { 0, RLIMIT_CORE, HIGH, 0 }, FAILS(0) },
	{ "prlimit64", { 0, RLIMIT_CORE, 1, 1 }, REFUSED },
	{ "prlimit64", { 0, HIGH | RLIMIT_CORE, 1, 0 }, REFUSED },
	{ "prlimit64", { HIGH | 1, RLIMIT_NOFILE, 1, 0 }, FAILS(EPERM) },
	{ "sched_setscheduler", { 1 }, FAILS(EPERM) },
	{ "sched_setscheduler", { 3 }, ALLOWED },
	{ "setpriority", { PRIO_PROCESS, 1 }, FAILS(EPERM) },
	{ "setpriority", { PRIO_PGRP, 0 }, FAILS(EPERM) },
	{ "setpriority", { PRIO_PGRP, 2 }, ALLOWED },
	{ "setpriority", { PRIO_USER, 1000 }, FAILS(EPERM) },
	{ "fchown", { 3, 1000, 0xffffffff }, ALLOWED },
	{ "fchown", { 3, 0, 1000 }, FAILS(EPERM) },
	{ "setresuid", { UINT64_MAX, 1000, UINT64_MAX }, ALLOWED },
	{ "setuid", { 0 }, FAILS(EPERM) },
};

uint32_t filter_interpret(const struct filter *filter, const struct seccomp_data *call) {
	uint32_t value = 0;
	for (size_t at = 0; at < filter->length; at++) {
		const struct sock_filter step = filter->code[at];
		if (step.code == (BPF_RET | BPF_K))
			return step.k;
		if (step.code == (BPF_LD | BPF_W | BPF_ABS))
			memcpy(&value, (const char *)call + step.k, sizeof value);
		else if (step.code == (BPF_ALU | BPF_AND | BPF_K))
			value &= step.k;
		else if (step.code == (BPF_JMP | BPF_JA))
			at += step.k;
		else if (step.code == (BPF_JMP | BPF_JEQ | BPF_K))
			at += value == step.k ? step.jt : step.jf;
		else if (step.code == (BPF_JMP | BPF_JGT | BPF_K))
			at += value > step.k ? step.jt : step.jf;
		else if (step.code == (BPF_JMP | BPF_JGE | BPF_K))
			at += value >= step.k ? step.jt : step.jf;
		else
			break;
	}
	return SECCOMP_RET_LOG;
}

static int differs(const struct policy *policy, unsigned mode, const struct seccomp_data *call,
                   uint32_t wanted) {
	auto_free char *name = syscalls_name(call->arch, call->nr);
	if (wanted == REFUSED && (mode & FILTER_NO_LISTENER))
		wanted = FAILS(deny_rule_for(name, policy->filters.denied)->errnum);
	const uint32_t answer = filter_interpret(&policy->filters.by_mode[mode], call);
	if (answer != wanted)
		fprintf(stderr, "%s, mode %u: %s(%#llx, %#llx) gives %#x, not %#x\n", policy->name, mode,
		        name, call->args[0], call->args[1], answer, wanted);
	return answer != wanted;
}

static bool is_narrowed(const char *name) {
	for (const struct arg_rule *row = arg_rules; row->calls; row++)
		if (text_has_word(row->calls, " ", name))
			return true;
	return false;
}

static int check_every_number(const struct policy *policy, unsigned mode) {
	auto_calls struct syscall_lists lists = { 0 };
	sections_collect_calls(policy, &lists);
	int wrong = 0;
	for (int number = 0; number < 600; number++) {
		auto_free char *name = syscalls_name(seccomp_arch_native(), number);
		const bool is_withdrawn =
			((mode & FILTER_WATCHDOG) &&
		     text_has_word("memfd_create shmget msgget semget", " ", name)) ||
			((mode & (FILTER_RENAMES | FILTER_NO_LISTENER)) == FILTER_RENAMES &&
		     text_starts_with(name, "rename")) ||
			((mode & FILTER_PINNED) && text_equal(name, "sched_setaffinity"));
		const uint32_t wanted = strlist_has(&lists.allow, name) && !is_withdrawn ? ALLOWED
		                        : strlist_has(&lists.absent, name)               ? FAILS(ENOSYS)
		                        : strlist_has(&lists.ignored, name)              ? FAILS(0)
		                                                                         : REFUSED;
		struct seccomp_data call = { .nr = number, .arch = seccomp_arch_native() };
		if (text_equal(name, "shmget"))
			call.args[1] = 256; /* A smaller segment is allowed under the watchdog too. */
		wrong += !is_narrowed(name) && differs(policy, mode, &call, wanted);
		call.nr |= 0x40000000; /* x32 */
		wrong += differs(policy, mode, &call, REFUSED);
		call = (struct seccomp_data){ .nr = number, .arch = SCMP_ARCH_X86 };
		wrong += differs(policy, mode, &call, REFUSED);
	}
	return wrong;
}

static int check_samples(const struct policy *policy, unsigned mode) {
	int wrong = 0;
	for (size_t i = 0; i < COUNT_OF(samples); i++) {
		struct seccomp_data call = {
			syscalls_number(samples[i].call), seccomp_arch_native(), 0, { 0 }
		};
		memcpy(call.args, samples[i].args, sizeof samples[i].args);
		const bool is_denied = text_has_word(policy->filters.denied, " ", samples[i].call);
		wrong += differs(policy, mode, &call, is_denied ? REFUSED : samples[i].answer);
	}
	return wrong;
}

int filter_check(void) {
	int wrong = 0;
	for (const struct builtin_policy *builtin = builtin_policies; builtin->name; builtin++) {
		struct policy policy = { 0 };
		struct error err;
		if (policy_open(&policy, builtin_policies, builtin->name, &err) < 0)
			return 1;
		for (unsigned mode = 0; mode < FILTER_MODE_COUNT; mode++)
			wrong += check_every_number(&policy, mode) + check_samples(&policy, mode);
		policy_free(&policy);
	}
	return wrong;
}
