#include "seccomp/arg_rules.h"

#include <errno.h>
#include <linux/netlink.h>
#include <linux/sched.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/personality.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "spec/layout.h"

/* clang-format off */
#define ALLOW SCMP_ACT_ALLOW
#define FAIL(errnum) SCMP_ACT_ERRNO(errnum)
#define BITS(arg, mask, value) { arg, SCMP_CMP_MASKED_EQ, mask, value }
#define IS(arg, value) { arg, SCMP_CMP_EQ, value, 0 }
#define IS_NOT(arg, value) { arg, SCMP_CMP_NE, value, 0 }

#define NAMESPACES (CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | \
                    CLONE_NEWPID | CLONE_NEWNET)

/* Any other type or protocol could make the kernel load a module, such as SCTP or DCCP. */
#define IP_SOCKET(action, family, type, protocol) \
	{ "socket", action, { IS(0, family), BITS(1, 0xf, type), IS(2, protocol) } }
#define IP_SOCKETS(family) \
	IP_SOCKET(ALLOW, family, SOCK_STREAM, 0), IP_SOCKET(ALLOW, family, SOCK_STREAM, IPPROTO_TCP), \
	IP_SOCKET(ALLOW, family, SOCK_DGRAM, 0), IP_SOCKET(ALLOW, family, SOCK_DGRAM, IPPROTO_UDP), \
	IP_SOCKET(FAIL(EPROTONOSUPPORT), family, SOCK_STREAM, IPPROTO_MPTCP) /* Go tries it first. */

/* Matches `count` ioctl requests starting at `first`. `count` must be a power of two, and `first` a
 * multiple of it. Only the low 16 bits (type and number) are compared: the kernel ignores the high
 * 32 bits, so a program could set them to evade a 64-bit comparison. */
#define IOCTLS(action, first, count) \
	{ "ioctl", action, { BITS(1, 0x10000 - (count), (first) & 0xffff) } }
#define IOCTL_PROBES(type) IOCTLS(FAIL(ENOTTY), (type) << 8, 256)

/* Matches any id that has all the bits of LAYOUT_ID set: the sandbox's id, -1 ("no change"), and
 * some unmapped ids, which the kernel refuses itself. */
#define OWN_ID(arg) BITS(arg, LAYOUT_ID, LAYOUT_ID)

#define NOT_CORE(call, arg) \
	{ call, ALLOW, { BITS(arg, ~UINT64_C(3), 0) } }, { call, ALLOW, { IS(arg, 5) } }, \
	{ call, ALLOW, { BITS(arg, ~UINT64_C(1), 6) } }, { call, ALLOW, { BITS(arg, ~UINT64_C(7), 8) } }
_Static_assert(RLIMIT_CORE == 4, "NOT_CORE covers 0 to 3 and 5 to 15");

const struct arg_rule arg_rules[] = {
	{ "clone", ALLOW, { BITS(0, NAMESPACES, 0) } },
	{ "unshare", ALLOW, { BITS(0, NAMESPACES | CLONE_NEWTIME, 0) } },

	{ "socket socketpair", ALLOW, { IS(0, AF_UNIX) } },
	{ "socket", ALLOW, { IS(0, AF_NETLINK), IS(2, NETLINK_ROUTE) } },
	IP_SOCKETS(AF_INET),
	IP_SOCKETS(AF_INET6),

	/* Terminals and pipes, except TIOCSTI, TIOCLINUX, TIOCCONS, TIOCSETD and serial lines. */
	IOCTLS(ALLOW, 0x5400, 16),
	IOCTLS(ALLOW, TIOCSPGRP, 2),
	IOCTLS(ALLOW, TIOCGWINSZ, 1),
	IOCTLS(ALLOW, TIOCSWINSZ, 4),
	IOCTLS(ALLOW, FIONREAD, 1),
	IOCTLS(ALLOW, TIOCPKT, 2),
	IOCTLS(ALLOW, TIOCNOTTY, 1),
	IOCTLS(ALLOW, TIOCGETD, 4),
	IOCTLS(ALLOW, TIOCCBRK, 8),
	IOCTLS(ALLOW, TIOCGPTN, 16),
	IOCTLS(ALLOW, 0x5440, 64),
	/* Sockets and interfaces, except the bridge and VLAN requests, which load modules. */
	IOCTLS(ALLOW, 0x8900, 64),
	IOCTLS(ALLOW, SIOCGIFTXQLEN, 1),
	IOCTLS(ALLOW, SIOCETHTOOL, 1),
	IOCTLS(ALLOW, SIOCOUTQNSD, 1),
	IOCTLS(ALLOW, SIOCGIFMAP, 1),
	/* What cp, dd and tar try on any file: reflinks, flags, extents, tapes, disks, pidfds. */
	IOCTL_PROBES(0x94), IOCTL_PROBES('f'), IOCTL_PROBES('X'), IOCTL_PROBES('m'),
	IOCTL_PROBES(0x12), IOCTL_PROBES(0xff),

	/* gdb and ThreadSanitizer turn address randomisation off, and GCL makes its heap executable, as
	 * mprotect(2) could. 0xffffffff only reads the value. */
	{ "personality", ALLOW,
	  { BITS(0, 0xffffffff & ~(unsigned)(ADDR_NO_RANDOMIZE | READ_IMPLIES_EXEC | UNAME26), 0) } },
	{ "personality", ALLOW, { BITS(0, 0xffffffff, 0xffffffff) } },

	/* With RLIMIT_CORE at 1 the kernel does not pipe a core dump to the host's core_pattern helper;
	 * at 0 it does. Programs set 0 to turn dumps off, so that call succeeds and changes nothing. */
	NOT_CORE("setrlimit", 0),
	{ "setrlimit", FAIL(0), { IS(0, RLIMIT_CORE) } },
	NOT_CORE("prlimit64", 1),
	{ "prlimit64", ALLOW, { IS(1, RLIMIT_CORE), IS(2, 0) } },
	{ "prlimit64", FAIL(0), { IS(1, RLIMIT_CORE), IS_NOT(2, 0), IS(3, 0) } },

	/* The kernel says EINVAL for an id with no mapping, where programs expect EPERM. */
	{ "chown fchown lchown", ALLOW, { OWN_ID(1), OWN_ID(2) } },
	{ "fchownat", ALLOW, { OWN_ID(2), OWN_ID(3) } },
	{ "setuid setgid", ALLOW, { OWN_ID(0) } },
	{ "setreuid setregid", ALLOW, { OWN_ID(0), OWN_ID(1) } },
	{ "setresuid setresgid", ALLOW, { OWN_ID(0), OWN_ID(1), OWN_ID(2) } },
	{ 0 },
};

/* Init (pid 1) enforces the deadline, and shares the program's uid and process group. These rules
 * stop the program from lowering init's priority or limits. */
#define INT_IS(arg, value) BITS(arg, 0xffffffff, value)
const struct arg_rule arg_rules_first[] = {
	{ "prlimit64 sched_setscheduler sched_setparam sched_setattr sched_setaffinity", FAIL(EPERM),
	  { INT_IS(0, 1) } },
	{ "setpriority", FAIL(EPERM), { INT_IS(0, PRIO_PROCESS), INT_IS(1, 1) } },
	{ "setpriority", FAIL(EPERM), { INT_IS(0, PRIO_PGRP), BITS(1, 0xfffffffe, 0) } },
	{ "setpriority", FAIL(EPERM), { INT_IS(0, PRIO_USER) } },
	{ 0 },
};
/* clang-format on */

const char arg_rules_unrecorded[] =
	"chown fchown lchown fchownat setuid setgid setreuid setregid setresuid setresgid";
