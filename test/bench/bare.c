/* bare.c: the least that a sandbox with agentrun's kinds of guard asks of the kernel, to show how
 * much of a run no tuning can remove. It has no devices, /etc, result or supervisor. */
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "config/builtin.h"
#include "measure.h"
#include "sandbox/cgroup/cgroup_caps.h"

#define NAMESPACES \
	(CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS)

static bool make_root(void) {
	return mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
	       mount("tmpfs", "/tmp", "tmpfs", 0, NULL) == 0 && chdir("/tmp") == 0 &&
	       mkdir("usr", 0755) == 0 && mkdir("proc", 0755) == 0 && mkdir("empty", 0755) == 0 &&
	       symlink("usr/lib", "lib") == 0 && symlink("usr/lib64", "lib64") == 0 &&
	       mount("overlay", "usr", "overlay", 0, "userxattr,lowerdir=empty:/usr") == 0 &&
	       mount("proc", "proc", "proc", 0, NULL) == 0 && syscall(SYS_pivot_root, ".", ".") == 0 &&
	       umount2(".", MNT_DETACH) == 0;
}

static _Noreturn void be_init(const struct fd_list *cgroups, int uid, int gid) {
	struct ifreq loopback = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	bool is_ok = file_control(AT_FDCWD, "/proc/self/setgroups", "deny") == 0 &&
	             file_control(AT_FDCWD, "/proc/self/uid_map", "1000 %d 1", uid) == 0 &&
	             file_control(AT_FDCWD, "/proc/self/gid_map", "1000 %d 1", gid) == 0;
	for (size_t i = 0; i < cgroups->count; i++)
		is_ok &= write(cgroups->fds[i], "0", 1) == 1;
	is_ok = is_ok && unshare(CLONE_NEWCGROUP) == 0 && make_root() &&
	        ioctl(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), SIOCSIFFLAGS, &loopback) == 0 &&
	        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
	        filter_install(&builtin_policies[0].filters.by_mode[FILTER_NO_LISTENER], 0) == 0;
	if (is_ok)
		execl("/usr/bin/true", "true", NULL);
	_exit(EXIT_FAILURE);
}

static void run_once(size_t number) {
	const struct limits limits = { .millicpus = 2000, .memory = 1 << 30, .pids = 256 };
	const int uid = (int)geteuid(), gid = (int)getegid();
	auto_free char *id = xasprintf("%016x%016zx", (unsigned)getpid(), number);
	auto_fd_list struct fd_list entries = { 0 };
	struct cgroup cgroup = CGROUP_INIT;
	struct error err;
	int status = 0;
	if (cgroup_find_version(&cgroup.is_v2, &err) < 0 ||
	    cgroup_create(&cgroup, NULL, id, &err) < 0 || cgroup_caps_set(&cgroup, &limits, &err) < 0 ||
	    cgroup_open_entries(&cgroup, &entries, &err) < 0)
		die(err.message);
	const long init = syscall(SYS_clone, NAMESPACES | SIGCHLD, 0, 0, 0, 0);
	if (init == 0)
		be_init(&entries, uid, gid);
	if (init < 0 || waitpid((pid_t)init, &status, 0) < 0 || status != 0)
		die("a bare sandbox");
	cgroup_remove(&cgroup);
}

double time_bare_sandboxes(size_t count, size_t jobs) {
	const int64_t began = clock_now();
	struct error err;
	if (cgroup_start_serving(NULL, &err) < 0)
		die(err.message);
	for (size_t job = 0; job < jobs; job++) {
		if (fork() != 0)
			continue;
		for (size_t number = job; number < count; number += jobs)
			run_once(number);
		_exit(EXIT_SUCCESS);
	}
	for (int status = 0; jobs > 0; jobs--)
		if (wait(&status) < 0 || status != 0)
			die("a bare sandbox");
	cgroup_stop_serving();
	return milliseconds_since(began);
}
