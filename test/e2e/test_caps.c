/* Promise 2: the caps are exact, spare what they should, and can be seen from inside. */
#include "base/text/text.h"
#include "harness.h"

Test(caps, the_record_names_what_this_host_should_use) {
	const struct run run = AGENTRUN("--", "true");
	const char *memory = setting("MEMORY");
	cr_assert_str_eq(text_at(&run, "audit.enforced.memory"), memory);
	cr_assert_str_eq(text_at(&run, "audit.enforced.pids"), has_cgroups() ? memory : "rlimit");
	cr_assert_str_eq(text_at(&run, "audit.enforced.cpu"), memory);
	cr_assert_str_eq(text_at(&run, "audit.enforced.syscalls"), setting("SYSCALLS"));
}

Test(caps, pids_counts_the_programs_processes_alone) {
	const char *three = "sleep 9 & sleep 9 & echo three";
	const struct run enough = SH(three, "--pids", "3"), too_few = SH(three, "--pids", "2");
	expect_ok(enough, "three\n");
	expect_in(too_few, too_few.err, "fork");
}

Test(caps, disk_and_inodes_leave_out_set_up_and_the_code) {
	const struct run disk = SH("head -c 2M /dev/zero >f 2>/dev/null; wc -c <f", "--disk", "1M");
	expect_ok(disk, "1048576\n");
	expect_json(disk, "usage.disk_bytes", "1048576");
	const struct run inodes = SH("touch 1 2 3 4 5 6 7 2>/dev/null; echo ?", "--inodes", "5");
	expect_ok(inodes, "1 2 3 4 5\n");
}

/* An upper bound on CPU time for a given wall time holds on any machine, however busy. */
Test(caps, the_cpu_rate_holds) {
	const char *rate = has_cgroups() ? "0.2" : "1";
	const struct run run = SH("for i in 1 2 3; do while :; do :; done & done; wait", "--cpus", rate,
	                          "-t", short_timeout());
	expect_status(run, "timeout");
	const double allowed = (has_cgroups() ? 0.2 : 1) * number_at(&run, "usage.wall_ms");
	expect_that(run, number_at(&run, "usage.cpu_ms") < 1.25 * allowed + 50);
}

Test(caps, a_fraction_of_a_cpu_is_refused_where_nothing_could_enforce_it) {
	const struct run run = AGENTRUN("--cgroup", "none", "--cpus", "0.5", "--", "echo", "ran");
	expect_status(run, "error");
	expect_in(run, text_at(&run, "error.hint"), "whole number");
}

Test(caps, more_cpus_than_the_caller_has_are_reported_as_what_it_has) {
	const struct run run = AGENTRUN("--cpus", "1000", "--", "nproc");
	expect_ok(run, COMMAND("nproc").printed);
	expect_that(run, number_at(&run, "audit.limits.cpus") == text_field(run.out, ""));
}

Test(caps, page_cache_is_no_reason_to_kill) {
	skip_if_emulated();
	const struct run run =
		SH("for f in $(find /usr/lib /usr/bin -size +8M -readable | head -40); do "
	       "dd if=$f iflag=nocache count=0 status=none; cat $f; done | "
	       "head -c 200M | cksum | cut -d' ' -f2",
	       "-m", "64M", "-t", "2m");
	expect_that(run, text_equal(run.status, "ok") && text_equal(run.out, "209715200\n"));
	expect_json(run, "limits_hit", "[]");
}

Test(caps, pages_that_forks_share_count_once) {
	skip_if_emulated();
	const struct run run = PYTHON("import os, time\nb = b'x' * (30 << 20)\n"
	                              "for _ in range(3): os.fork()\ntime.sleep(.3)",
	                              "-m", "96M");
	expect_ok(run, "");
}

Test(caps, files_and_shared_memory_add_up_but_a_mapped_file_counts_once) {
	skip_if_emulated();
	const char *code = "import mmap, time\nf = open('/tmp/f', 'w+b'); f.truncate(40 << 20)\n"
					   "maps = [mmap.mmap(fd, 40 << 20) for fd in (f.fileno(), %s)]\n"
					   "for m in maps: m[::4096] = b'x' * 10240\ntime.sleep(1)";
	const struct run both = PYTHON(xasprintf(code, "-1"), "-m", "64M");
	expect_status(both, "memory_limit");
	const struct run twice = PYTHON(xasprintf(code, "f.fileno()"), "-m", "64M");
	expect_ok(twice, "");
}

Test(caps, a_cap_that_left_no_evidence_still_earns_a_hint) {
	const struct run run = AGENTRUN("--disk", "1M", "--", "fallocate", "-l", "2M", "f");
	expect_json(run, "limits_hit", "[]");
	expect_in(run, text_at(&run, "hints.0"), "--disk");
}

Test(caps, the_callers_soft_limits_stay_outside) {
	const struct run run =
		shell("ulimit -St 9; ulimit -Sv 900000; agentrun -- sh -c 'ulimit -t; ulimit -v'");
	expect_ok(run, shell("ulimit -Ht; ulimit -Hv").printed);
}

Test(caps, the_usual_ways_of_counting_cpus_agree) {
	const struct run run = SH("nproc; getconf _NPROCESSORS_ONLN; grep -c ^processor /proc/cpuinfo; "
	                          "grep -c '^cpu[0-9]' /proc/stat",
	                          "--cpus", "1");
	expect_ok(run, "1\n1\n1\n1\n");
}

Test(caps, the_usual_ways_of_reading_memory_agree) {
	const struct run run =
		SH("free -m | awk '/Mem/ { print $2 }'; cat /sys/fs/cgroup/memory.max", "-m", "100M");
	expect_ok(run, "100\n104857600\n");
}

Test(caps, the_jvm_sizes_itself_to_the_caps) {
	skip_if_emulated();
	const struct run run = AGENTRUN(
		"-m", "256M", "--cpus", "1", "-l", "java", "-c",
		"class Churn { public static void main(String[] a) { var keep = new byte[16][];"
		"for (int i = 0; i < 2000; i++) keep[i % 16] = new byte[1 << 20];"
		"var r = Runtime.getRuntime();"
		"System.out.println(r.availableProcessors() + \" \" + (r.maxMemory() < 256 << 20)); } }");
	expect_ok(run, "1 true\n");
}

Test(caps, node_sizes_itself_to_the_caps) {
	skip_if_emulated();
	const struct run run =
		AGENTRUN("-m", "256M", "--cpus", "1", "-l", "node", "-c",
	             "const os = require('os'), keep = [];"
	             "for (let i = 0; i < 1000; i++) keep[i % 16] = new Array(1 << 17).fill(i + .5);"
	             "console.log(os.cpus().length, os.totalmem() >> 20,"
	             "  require('v8').getHeapStatistics().heap_size_limit < 400 << 20)");
	expect_ok(run, "1 256 true\n");
}
