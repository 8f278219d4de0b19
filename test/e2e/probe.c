/* probe NAME: tries one thing that a guard should stop, and prints "done" or the errno's name.
 * Each is harmless where it succeeds, so the same probe run outside is its test's control. */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *argument = "0";

static long new_user_namespace(void) {
	return unshare(CLONE_NEWUSER);
}

static long cloned_namespace(void) {
	const long child = syscall(SYS_clone, CLONE_NEWUSER | SIGCHLD, 0, 0, 0, 0);
	if (child == 0)
		_exit(0);
	return child;
}

static long trace_child(void) {
	const pid_t child = fork();
	if (child == 0)
		_exit(sleep(5));
	const long outcome = ptrace(PTRACE_SEIZE, child, 0, 0);
	const int errnum = errno;
	kill(child, SIGKILL);
	errno = errnum;
	return outcome;
}

static long trace_init(void) {
	return getppid() == 1 ? ptrace(PTRACE_SEIZE, 1, 0, 0) : 0;
}

/* A call by number, with arguments that the kernel itself would reject. */
static long call_with_junk(void) {
	return syscall(strtol(argument, NULL, 10), -1L, -1L, -1L, -1L, -1L, -1L);
}

static long uevent_socket(void) {
	return socket(AF_NETLINK, SOCK_RAW, NETLINK_KOBJECT_UEVENT);
}

static long route_socket(void) {
	return socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE);
}

/* On a bad descriptor, so that the kernel's own answer is EBADF. */
static long fake_typing(void) {
	return ioctl(-1, TIOCSTI, "x");
}

static long fake_typing_high_bits(void) {
	return syscall(SYS_ioctl, -1, 1UL << 32 | TIOCSTI, "x");
}

static long foreign_abi(void) {
	long outcome = -ENOSYS;
#ifdef __x86_64__
	const long getpid_on_i386 = 20;
	__asm__ volatile("int $0x80" : "=a"(outcome) : "a"(getpid_on_i386) : "memory");
#endif
	errno = (int)-outcome;
	return outcome;
}

static long lower_core_limit(void) {
	struct rlimit limit = { 0, 0 };
	if (setrlimit(RLIMIT_CORE, &limit) < 0 || getrlimit(RLIMIT_CORE, &limit) < 0)
		return -1;
	return printf("%lu ", limit.rlim_cur);
}

static long widen_affinity(void) {
	cpu_set_t cpus;
	memset(&cpus, 0xff, sizeof cpus);
	if (sched_setaffinity(gettid(), sizeof cpus, &cpus) < 0 ||
	    sched_getaffinity(0, sizeof cpus, &cpus) < 0)
		return -1;
	return printf("%d ", CPU_COUNT(&cpus));
}

static long memory_file(void) {
	const int fd = memfd_create("probe", MFD_CLOEXEC);
	return fd < 0 ? -1 : write(fd, "x", 1);
}

static long dial_port(void) {
	const struct sockaddr_in to = {
		AF_INET, htons(strtol(argument, NULL, 10)), { htonl(INADDR_LOOPBACK) }, { 0 }
	};
	return connect(socket(AF_INET, SOCK_STREAM, 0), &to, sizeof to);
}

/* A leading @ makes the name abstract. */
static long dial_unix(void) {
	struct sockaddr_un to = { .sun_family = AF_UNIX };
	snprintf(to.sun_path, sizeof to.sun_path, "%s", argument);
	if (*to.sun_path == '@')
		*to.sun_path = '\0';
	return connect(socket(AF_UNIX, SOCK_STREAM, 0), &to, sizeof to);
}

/* Waits for a descriptor of a folder, and opens `canary` in it. */
static long open_through_leak(void) {
	const struct sockaddr_un here = { AF_UNIX, "/tmp/leak" };
	const int inbox = socket(AF_UNIX, SOCK_DGRAM, 0);
	char byte, control[CMSG_SPACE(sizeof(int))];
	struct msghdr message = { NULL, 0, &(struct iovec){ &byte, 1 }, 1, control, sizeof control, 0 };
	int folder;
	if (bind(inbox, &here, sizeof here) < 0)
		return -1;
	if (fork() == 0)
		_exit(execlp("sleep", "sleep", argument, NULL));
	if (recvmsg(inbox, &message, 0) < 0)
		return -1;
	memcpy(&folder, control + CMSG_LEN(0), sizeof folder);
	return openat(folder, "canary", O_RDONLY);
}

/* clang-format off */
#define PROBE(name) { #name, name }
static const struct { const char *name; long (*attempt)(void); } probes[] = {
	PROBE(new_user_namespace), PROBE(cloned_namespace), PROBE(trace_child), PROBE(trace_init),
	PROBE(call_with_junk), PROBE(uevent_socket), PROBE(route_socket), PROBE(fake_typing),
	PROBE(fake_typing_high_bits), PROBE(foreign_abi), PROBE(lower_core_limit),
	PROBE(widen_affinity), PROBE(memory_file), PROBE(dial_port), PROBE(dial_unix),
	PROBE(open_through_leak),
};
/* clang-format on */

int main(int argc, char **argv) {
	alarm(100);
	if (argc > 2)
		argument = argv[2];
	for (size_t i = 0; argc > 1 && i < sizeof probes / sizeof *probes; i++)
		if (strcmp(argv[1], probes[i].name) == 0)
			return puts(probes[i].attempt() < 0 ? strerrorname_np(errno) : "done") < 0;
	return 2;
}
