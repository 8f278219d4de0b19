/* Promises 1 and 3: the program sees nothing of the host or of another run, and has no network. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/landlock.h>
#include <signal.h>
#include <stdio.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "base/text/text.h"
#include "harness.h"

Test(isolation, host_files_are_absent) {
	const char *canary = scratch_file("canary", "secret\n");
	const struct run guarded = AGENTRUN("--", "cat", canary);
	expect_status(guarded, "failed");
	expect_in(guarded, guarded.err, "No such file");
	const struct run control = COMMAND("cat", canary);
	expect_printed(control, "secret\n");
}

Test(isolation, the_old_root_is_gone) {
	const char *script = xasprintf("ls /..%s /proc/self/root/..%s 2>/dev/null | grep -c canary; "
	                               "awk '$5 == \"/\"' /proc/self/mountinfo | wc -l",
	                               scratch(), scratch());
	scratch_file("canary", "");
	const struct run guarded = SH(script);
	expect_ok(guarded, "0\n1\n");
	const struct run control = COMMAND("sh", "-c", script);
	expect_that(control, text_starts_with(control.printed, "2\n"));
}

Test(isolation, etc_has_only_what_is_listed) {
	const struct run run = SH("cut -d: -f1 /etc/passwd; ls -d /etc/shadow /etc/ssl/private /root "
	                          "/etc/machine-id /etc/apt /home/* 2>/dev/null; ls /dev | xargs");
	expect_ok(run, "root\nsandbox\nnobody\n/home/sandbox\n"
	               "fd full null ptmx pts random shm stderr stdin stdout tty urandom zero\n");
}

Test(isolation, private_parts_of_usr_are_hidden) {
	const struct run guarded =
		shell("pretend mounts_in_usr agentrun -- sh -c 'cat /usr/local/*/canary'");
	expect_ok(guarded, "shown\n");
	const struct run control = shell("pretend mounts_in_usr sh -c 'cat /usr/local/*/canary'");
	expect_printed(control, "private\nshown\nprivate\n");
}

Test(isolation, the_base_is_read_only_even_where_the_caller_owns_it) {
	const char *write = "sh -c 'echo x >/usr/local/share/canary'";
	const struct run guarded = shell("pretend mounts_in_usr agentrun -- %s", write);
	expect_in(guarded, guarded.err, "Read-only file system");
	expect_json(guarded, "audit.enforced.base", "\"bind\"");
	const struct run control = shell("pretend mounts_in_usr %s", write);
	expect_that(control, control.exit == 0);
}

Test(isolation, only_the_scratch_space_is_writable) {
	const struct run run =
		SH("awk '$6 ~ /^rw/ && $5 !~ \"^/(proc|sys)\" { print $5 }' "
	       "/proc/self/mountinfo | sort | xargs; grep -c -v nosuid "
	       "/proc/self/mountinfo; (echo >/proc/meminfo) 2>&1 | grep -c Read-only");
	expect_ok(run, "/ /dev/pts /dev/shm /home/sandbox /sandbox /tmp /var/tmp\n0\n1\n");
}

Test(isolation, writes_end_with_the_run) {
	const char *name = xasprintf("agentrun-%s", marker());
	const char *places = "/ /etc/ /tmp/ /var/tmp/ /dev/shm/ ~/ ./";
	const char *look =
		xasprintf("for d in %s; do test -e $d%s && printf x; done; echo", places, name);
	const struct run first = SH(xasprintf("for d in %s; do : >$d%s; done; %s", places, name, look));
	expect_ok(first, "xxxxxxx\n");
	const struct run second = SH(look);
	expect_ok(second, "\n");
	const struct run host = shell("%s", look);
	expect_printed(host, "\n");
}

Test(isolation, variables_are_not_inherited) {
	setenv("CANARY", "secret-value", 1);
	const char *search = "cat /proc/[0-9]*/environ /proc/1/environ 2>/dev/null | tr '\\0' '\\n' | "
						 "grep CANARY | sort -u";
	const struct run guarded = SH(search);
	expect_ok(guarded, "");
	const struct run control = SH(search, "-e", "CANARY");
	expect_ok(control, "CANARY=secret-value\n");
}

Test(isolation, descriptors_are_not_inherited) {
	scratch_file("canary", "secret\n");
	const char *look =
		"sh -c 'ls /proc/$$/fd; readlink /proc/$$/fd/0 | cut -c1-4' <canary 7<canary";
	const struct run guarded = shell("agentrun -- %s", look);
	expect_ok(guarded, "0\n1\n2\npipe\n");
	const struct run control = shell("%s", look);
	expect_printed(control, "0\n1\n2\n7\n/tmp\n");
}

Test(isolation, nothing_is_learned_from_init) {
	const struct run run =
		SH("for f in cmdline environ mem maps status fd/3 root/ cwd/ exe; do "
	       "test -r /proc/1/$f && echo $f; done; set -- /proc/[0-9]*; echo $# $PPID",
	       "-p", "debug");
	expect_ok(run, "1 1\n");
	const struct run init = PROBE("trace_init", "-p", "debug");
	expect_ok(init, "EPERM\n");
	const struct run control = PROBE("trace_child", "-p", "debug");
	expect_ok(control, "done\n");
}

Test(isolation, the_kernels_command_line_is_hidden) {
	const struct run guarded = SH("wc -c </proc/cmdline");
	expect_ok(guarded, "0\n");
	cr_assert_str_not_empty(read_file("/proc/cmdline"));
}

Test(isolation, host_processes_are_out_of_reach) {
	const struct job other = job_start(WORDS("sleep", marker()), NULL);
	const char *script = xasprintf("kill -0 %d", await_sleeper());
	const struct run guarded = SH(script), control = COMMAND("sh", "-c", script);
	kill(other.pid, SIGKILL);
	expect_in(guarded, guarded.err, "No such process");
	expect_that(control, control.exit == 0);
}

Test(isolation, every_namespace_is_new) {
	static const char *const kinds[] = { "user", "mnt", "pid", "net", "ipc", "uts", "cgroup" };
	const char *script = "cd /proc/self/ns; readlink user mnt pid net ipc uts cgroup";
	const struct run inside = SH(script);
	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		char own[64] = "";
		cr_assert_gt(readlink(xasprintf("/proc/self/ns/%s", kinds[i]), own, sizeof own - 1), 0);
		expect_in(inside, inside.out, xasprintf("%s:[", kinds[i]));
		expect_not_in(inside, inside.out, own);
	}
}

Test(isolation, no_cgroup_path_or_host_name_shows) {
	const struct run run = SH("cut -d: -f3 /proc/self/cgroup | sort -u; uname -n");
	expect_ok(run, "/\nsandbox\n");
}

static void expect_unprivileged(pid_t pid) {
	const char *status = read_file(xasprintf("/proc/%d/status", pid));
	cr_assert_gt(text_field(status, "Uid:"), 0, "%s", status);
	cr_assert_gt(text_field(status, "Gid:"), 0, "%s", status);
	static const char *const sets[] = { "Inh", "Prm", "Eff", "Bnd", "Amb" };
	for (size_t i = 0; i < COUNT_OF(sets); i++)
		cr_assert(strstr(status, xasprintf("Cap%s:\t0000000000000000\n", sets[i])), "%s", status);
	cr_assert_eq(text_field(status, "NoNewPrivs:"), 1);
	cr_assert_eq(text_field(status, "Seccomp:"), 2);
	cr_assert_neq(getsid(pid), getsid(0));
	if (geteuid() == 0)
		cr_assert_eq(text_field(status, "Groups:"), -1, "%s", status);
}

Test(isolation, the_program_and_init_have_no_privilege_as_the_host_sees_them) {
	const char *groups = geteuid() == 0 ? "--groups=0,4" : "--nnp";
	const struct job job = job_start(
		WORDS("setpriv", groups, helper_path("wrapped/agentrun"), "--", "sleep", marker()), NULL);
	const pid_t program = await_sleeper();
	expect_unprivileged(program);
	expect_unprivileged(
		(pid_t)text_field(read_file(xasprintf("/proc/%d/status", program)), "PPid:"));
	kill(job.pid, SIGTERM);
	job_finish(job);
	cr_assert_not(strstr(read_file("/proc/self/status"), "CapBnd:\t0000000000000000"));
}

Test(isolation, the_program_is_not_root_inside) {
	const struct run run = SH("id -un; id -u; grep NoNewPrivs /proc/self/status; "
	                          "(echo 1 >/proc/sys/user/max_user_namespaces) 2>/dev/null; "
	                          "cat /proc/sys/user/max_user_namespaces");
	expect_ok(run, "sandbox\n1000\nNoNewPrivs:\t1\n0\n");
}

Test(isolation, the_hosts_root_is_never_the_sandboxs_user) {
	if (geteuid() != 0)
		cr_skip_test("only root can be mapped to root");
	const struct run run = shell("pretend root_alone agentrun -- echo ran");
	expect_json(run, "error.code", "\"host\"");
	expect_in(run, text_at(&run, "error.message"), "the host's root");
}

Test(isolation, system_v_memory_of_the_host_is_absent) {
	const int id = shmget(IPC_PRIVATE, 4096, 0666);
	const char *script = xasprintf("awk '$2 == %d' /proc/sysvipc/shm | wc -l", id);
	const struct run guarded = SH(script), control = COMMAND("sh", "-c", script);
	shmctl(id, IPC_RMID, NULL);
	expect_ok(guarded, "0\n");
	expect_printed(control, "1\n");
}

Test(isolation, file_locks_on_the_base_are_private) {
	const char *file = "/usr/bin/flock";
	const struct run guarded = shell("flock %s agentrun -- flock -n %s echo got", file, file);
	if (text_equal(text_at(&guarded, "audit.enforced.base"), "bind"))
		cr_skip_test("this host's /usr has mounts beneath it");
	expect_ok(guarded, "got\n");
	const struct run control = shell("flock %s flock -n %s echo got", file, file);
	expect_printed(control, "");
}

static int listen_on(const void *address, socklen_t size) {
	const int server = socket(*(const sa_family_t *)address, SOCK_STREAM | SOCK_NONBLOCK, 0);
	cr_assert(bind(server, address, size) == 0 && listen(server, 4) == 0);
	return server;
}

static void expect_unreachable(int server, const char *probe, const char *where, const char *how) {
	const struct run guarded = PROBE(xasprintf("%s %s", probe, where));
	expect_ok(guarded, how);
	cr_assert_lt(accept(server, NULL, NULL), 0, "the server was reached");
	const struct run control = COMMAND(helper_path("probe"), probe, where);
	expect_printed(control, "done\n");
	cr_assert_geq(accept(server, NULL, NULL), 0);
}

Test(network, the_hosts_loopback_is_unreachable) {
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) }, { 0 } };
	const int server = listen_on(&address, sizeof address);
	getsockname(server, &address, &(socklen_t){ sizeof address });
	expect_unreachable(server, "dial_port", xasprintf("%d", ntohs(address.sin_port)),
	                   "ECONNREFUSED\n");
}

Test(network, the_hosts_unix_sockets_are_unreachable) {
	struct sockaddr_un named = { .sun_family = AF_UNIX }, abstract = named;
	snprintf(named.sun_path, sizeof named.sun_path, "%s/socket", scratch());
	expect_unreachable(listen_on(&named, sizeof named), "dial_unix", named.sun_path, "ENOENT\n");
	snprintf(abstract.sun_path + 1, sizeof abstract.sun_path - 1, "%s", marker());
	expect_unreachable(listen_on(&abstract, sizeof abstract), "dial_unix",
	                   xasprintf("@%s", marker()), "ECONNREFUSED\n");
}

Test(network, loopback_is_up_and_the_main_table_has_no_route) {
	const struct run run = SH("tail -n +2 /proc/net/route | wc -l; "
	                          "grep -q 127.0.0.1 /proc/net/fib_trie && echo up");
	expect_ok(run, "0\nup\n");
}

/* The test plays a bug that hands the program a descriptor of a host folder. */
static struct run leak_a_folder(const char *host_kind) {
	const char *script =
		xasprintf("cat >/tmp/p; chmod +x /tmp/p; /tmp/p open_through_leak %s", marker());
	const struct job job =
		job_start(WORDS(helper_path("pretend"), host_kind, helper_path("wrapped/agentrun"), "-l",
	                    "sh", "-c", script),
	              helper_path("probe"));
	struct sockaddr_un inside = { .sun_family = AF_UNIX };
	snprintf(inside.sun_path, sizeof inside.sun_path, "/proc/%d/root/tmp/leak", await_sleeper());
	const int folder = open(scratch(), O_RDONLY);
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(sizeof folder)];
	} control = { .header = { CMSG_LEN(sizeof folder), SOL_SOCKET, SCM_RIGHTS } };
	memcpy(control.space + CMSG_LEN(0), &folder, sizeof folder);
	const struct msghdr message = {
		&inside, sizeof inside, &(struct iovec){ "x", 1 }, 1, &control, sizeof control, 0,
	};
	cr_assert_eq(sendmsg(socket(AF_UNIX, SOCK_DGRAM, 0), &message, 0), 1, "%s", strerror(errno));
	return job_finish(job);
}

Test(isolation, landlock_stops_what_gets_past_the_mounts) {
	scratch_file("canary", "secret\n");
	const struct run control = leak_a_folder("no_landlock");
	expect_ok(control, "done\n");
	expect_json(control, "audit.enforced.landlock", "null");
	const struct run guarded = leak_a_folder("no_clone3");
	if (syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION) < 2)
		cr_skip_test("this kernel has no Landlock of version 2 or later");
	expect_ok(guarded, "EACCES\n");
	expect_in(guarded, text_at(&guarded, "audit.enforced.landlock"), "landlock-v");
}
