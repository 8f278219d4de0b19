/* pretend KIND COMMAND...: runs a command on a host that lacks or forbids something. Whatever it
 * changes lies in namespaces and filters of its own. */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <seccomp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ORDINARY_ID = 65533 };

#define MUST(call) ((call) < 0 ? (perror("pretend: " #call), exit(99)) : (void)0)

/* One write, as the kernel's control files require. */
__attribute__((format(printf, 2, 3))) static int write_file(const char *path, const char *format,
                                                            ...) {
	const int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
	if (fd < 0)
		return -1;
	va_list args;
	va_start(args, format);
	const int written = vdprintf(fd, format, args);
	va_end(args);
	return close(fd) < 0 ? -1 : written;
}

/* Capabilities last until execve, after which the command is an ordinary user's. */
static void enter_namespaces(void) {
	if (getuid() == 0) {
		MUST(setgroups(0, NULL));
		MUST(setgid(ORDINARY_ID));
		MUST(setuid(ORDINARY_ID));
		MUST(prctl(PR_SET_DUMPABLE, 1));
	}
	const unsigned uid = getuid(), gid = getgid();
	MUST(unshare(CLONE_NEWUSER | CLONE_NEWNS));
	MUST(write_file("/proc/self/setgroups", "deny"));
	MUST(write_file("/proc/self/uid_map", "%u %u 1", uid, uid));
	MUST(write_file("/proc/self/gid_map", "%u %u 1", gid, gid));
}

static void answer_with(uint32_t action, int call) {
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	MUST(seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW));
	MUST(seccomp_rule_add(filter, action, call, 0));
	MUST(seccomp_load(filter));
}

/* The listener lasts only while someone holds it, so the command runs as a child. */
static void listener(void) {
	int status = 0;
	answer_with(SCMP_ACT_NOTIFY, SCMP_SYS(lookup_dcookie));
	if (fork() == 0)
		return;
	MUST(wait(&status));
	exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

static void no_landlock(void) {
	answer_with(SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(landlock_create_ruleset));
}

static void no_clone3(void) {
	answer_with(SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3));
}

/* As Docker's default profile treats namespaces. */
static void container_profile(void) {
	no_clone3();
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	MUST(seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(clone), 1,
	                      SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_NEWUSER, CLONE_NEWUSER)));
	MUST(seccomp_load(filter));
}

static void userns_off(void) {
	enter_namespaces();
	MUST(write_file("/proc/sys/user/max_user_namespaces", "0"));
}

static void netns_off(void) {
	enter_namespaces();
	MUST(write_file("/proc/sys/user/max_net_namespaces", "0"));
}

static void userns_used_up(void) {
	enter_namespaces();
	MUST(write_file("/proc/sys/user/max_user_namespaces", "1"));
	enter_namespaces();
}

static void masked_proc(void) {
	enter_namespaces();
	MUST(mount("/dev/null", "/proc/version", NULL, MS_BIND, NULL));
}

/* With a canary in each place that the base must hide, and in one that it shows. */
static void mounts_in_usr(void) {
	enter_namespaces();
	MUST(mount("tmpfs", "/usr/local", "tmpfs", 0, NULL));
	MUST(mkdir("/usr/local/etc", 0755));
	MUST(mkdir("/usr/local/src", 0755));
	MUST(mkdir("/usr/local/share", 0755));
	MUST(write_file("/usr/local/etc/canary", "private\n"));
	MUST(write_file("/usr/local/src/canary", "private\n"));
	MUST(write_file("/usr/local/share/canary", "shown\n"));
}

/* At ws/sub, with a file in it. Root stays root, in a mount namespace of its own. */
static void mount_in_workspace(void) {
	if (getuid() != 0)
		enter_namespaces();
	MUST(unshare(CLONE_NEWNS));
	MUST(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	MUST(mount("tmpfs", "ws/sub", "tmpfs", 0, "size=256k,mode=755"));
	MUST(write_file("ws/sub/inner", "mounted\n"));
}

static void root_alone(void) {
	MUST(unshare(CLONE_NEWUSER));
	MUST(write_file("/proc/self/setgroups", "deny"));
	MUST(write_file("/proc/self/uid_map", "0 0 1"));
	MUST(write_file("/proc/self/gid_map", "0 0 1"));
}

/* clang-format off */
#define KIND(name) { #name, name }
static const struct { const char *name; void (*arrange)(void); } kinds[] = {
	KIND(enter_namespaces), KIND(listener), KIND(no_landlock), KIND(no_clone3),
	KIND(container_profile), KIND(userns_off), KIND(netns_off), KIND(userns_used_up),
	KIND(masked_proc), KIND(mounts_in_usr), KIND(root_alone), KIND(mount_in_workspace),
};
/* clang-format on */

int main(int argc, char **argv) {
	for (size_t i = 0; argc > 2 && i < sizeof kinds / sizeof *kinds; i++) {
		if (strcmp(argv[1], kinds[i].name) == 0) {
			kinds[i].arrange();
			MUST(execvp(argv[2], argv + 2));
		}
	}
	return 99;
}
