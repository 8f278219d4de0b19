/* Made-up hosts: large ones, containers, Ubuntu. */
#include <criterion/criterion.h>
#include <string.h>

#include "base/cpus.h"
#include "sandbox/cgroup/cgroup_find.h"
#include "sandbox/diagnose.h"
#include "spec/idmap.h"

static const char mountinfo[] =
	"1 0 0:1 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n"
	"2 0 0:2 /docker/ab /sys/fs/cgroup/cpu,cpuacct ro shared:1 - cgroup cgroup rw,cpu,cpuacct\n"
	"3 0 0:3 / /mnt/my\\040groups rw - cgroup2 none rw\n"
	"4 0 0:4 /docker/a /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n";

static void expect_folder(const char *membership, const char *controller, const char *wanted) {
	auto_free char *found = cgroup_find_folder(mountinfo, membership, controller);
	cr_assert_str_eq(found ? found : "none", wanted);
}

Test(cgroup_find, follows_the_mounts_root_and_escapes) {
	const char *membership =
		"3:cpuset:/x\n2:cpu,cpuacct:/docker/ab/job\n1:memory:/docker/ab\n0::/a:b\n";
	expect_folder(membership, "cpu", "/sys/fs/cgroup/cpu,cpuacct/job");
	expect_folder(membership, NULL, "/mnt/my groups/a:b");
	expect_folder(membership, "memory", "none");
	expect_folder(membership, "pids", "none");
	expect_folder("0::/\n", NULL, "/mnt/my groups");
	expect_folder("0::/../outside\n", NULL, "none");
}

Test(cpus, a_host_with_128_shows_two_from_wherever_the_run_began) {
	cpu_set_t all;
	CPU_ZERO(&all);
	for (int cpu = 0; cpu < 128; cpu++)
		CPU_SET(cpu, &all);
	for (size_t first = 0; first < 128; first++) {
		const cpu_set_t two = cpus_pick(&all, first, 2);
		cr_assert(CPU_COUNT(&two) == 2 && CPU_ISSET(first, &two) &&
		          CPU_ISSET((first + 1) % 128, &two));
	}
	const cpu_set_t every = cpus_pick(&all, 5, 1000);
	cr_assert(CPU_EQUAL(&every, &all));
}

Test(idmap, knows_which_ids_a_container_has) {
	const char *rootless = "         0       1000          1\n         1     100000      65536\n";
	cr_assert(idmap_has(rootless, 65534) && idmap_has(rootless, 65536));
	cr_assert_not(idmap_has(rootless, 65537) || idmap_has(rootless, 100000) || idmap_has("", 0));
}

static void expect_fix(struct host_facts facts, enum stage stage, int errnum, const char *fix) {
	struct error err;
	errno = errnum;
	error_host(&err, "do it");
	diagnose_explain(&facts, stage, &err);
	cr_assert(strstr(err.hint, fix), "%s: %s", err.message, err.hint);
}

Test(diagnose, names_the_narrowest_fix) {
	const struct host_facts ubuntu = { .apparmor_restricts = true };
	expect_fix(ubuntu, STAGE_NAMESPACES, EPERM, "--apparmor-profile");
	expect_fix(ubuntu, STAGE_IDENTITY, EPERM, "--apparmor-profile");
	expect_fix(ubuntu, STAGE_MOUNTS, EACCES, "--apparmor-profile");
	expect_fix((struct host_facts){ .unprivileged_userns_off = true }, STAGE_NAMESPACES, EPERM,
	           "unprivileged_userns_clone=1");
	expect_fix((struct host_facts){ .is_root = true,
	                                .apparmor_confines = true,
	                                .has_seccomp_filter = true },
	           STAGE_MOUNTS, EACCES, "apparmor=unconfined");
	expect_fix((struct host_facts){ .is_root = true }, STAGE_IDENTITY, EPERM, "ordinary user");
	expect_fix((struct host_facts){ 0 }, STAGE_MOUNTS, ENODEV, "modprobe overlay");
	expect_fix((struct host_facts){ 0 }, STAGE_OTHER, ENOSYS, "Linux 5.15");
}
