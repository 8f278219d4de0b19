/* What every kind of isolation must do alike. test/kinds.sh runs this against each, through
 * AGENTRUN_TEST_OPTIONS. A virtual machine takes seconds to boot, so each run checks much. */
#include "base/text/text.h"
#include "harness.h"

static bool is_kind(const char *name) {
	return text_equal(*setting("KIND") ? setting("KIND") : "namespace", name);
}

TestSuite(kinds, .init = skip_if_emulated);

Test(kinds, streams_pass_whole_and_an_exit_code_is_no_signal) {
	const struct run run = shell(
		"seq 50000 >in; { agentrun -l sh -c 'head -c 200000 | cksum >/dev/stdout; printf "
		"\"\\\\377\" >&2; exit 137' >result; "
		"wc -c; } <in; head -c 200000 in | cksum; cat result >>\"$AGENTRUN_TEST_RESULTS\"; "
		"jq -j '.stdout, .status, .exit_code, .output.stderr.lossy, .audit.isolation' result");
	const char *sum = shell("head -c 200000 in | cksum").printed;
	expect_printed(run, xasprintf("88894\n%s%sfailed137true%s", sum, sum,
	                              *setting("KIND") ? setting("KIND") : "namespace"));
}

Test(kinds, a_signal_is_named_and_unread_input_is_left) {
	expect_printed(
		shell("echo left | { agentrun -- sh -c 'kill 1; kill -ABRT 1; kill -SEGV $$' | jq -r "
	          "'.status, .signal'; cat; }"),
		"signaled\nSIGSEGV\nleft\n");
}

Test(kinds, a_missing_command_is_not_found) {
	const struct run run = AGENTRUN("--", "no-such-command");
	expect_that(run, text_equal(run.status, "exec_failed") && run.exit == 127);
}

Test(kinds, a_compiler_and_then_its_program_run) {
	scratch_file("p.json", "{\"languages\": {\"c\": {\"file\": \"a\", \"compile\": [\"install\", "
	                       "\"{file}\", \"{program}\"], \"run\": [\"{program}\"]}},"
	                       "\"syscalls\": {\"deny\": [\"mkdir\", \"mkdirat\"]}}");
	const struct run run =
		shell("agentrun -p p.json -l c -c '#!/bin/sh\nmkdir d 2>&1 | grep -o permitted'");
	expect_ok(run, "permitted\n");
	expect_json(run, "phase", "\"run\"");
}

Test(kinds, a_timeout_keeps_the_output_and_the_files_and_leaves_nothing) {
	const struct run run = SH(xasprintf("echo before; echo 1 >f; sleep %s & wait", marker()), "-t",
	                          is_kind("vm") ? "8s" : "2s");
	expect_that(run, text_equal(run.status, "timeout") && text_equal(run.out, "before\n"));
	expect_files(run, "added file f;");
	cr_assert_eq(count_marked(), 0);
}

Test(kinds, memory_is_capped) {
	static const char fill[] =
		"dd bs=%dM count=9 if=/dev/zero of=/dev/null 2>&1 | grep -c copied; ";
	const struct run run =
		SH(xasprintf("%s%s", xasprintf(fill, 20), xasprintf(fill, 300)), "-m", "64M", "-t", "2m");
	expect_that(run, text_equal(run.status, "memory_limit") && text_starts_with(run.out, "1\n"));
}

/* gVisor leaves what a large read fills unmapped. */
Test(kinds, memory_that_is_filled_at_once_is_capped) {
	if (is_kind("vm"))
		cr_skip_test("Python is too slow under emulation, and the guest's cgroup sees all memory");
	const struct run run =
		PYTHON("import time; x = b'1' * (600 << 20); time.sleep(3)", "-m", "64M");
	expect_status(run, "memory_limit");
}

Test(kinds, cpu_time_is_capped) {
	const struct run run = SH("while :; do :; done", "--cpu-time", "1s", "-t", "2m");
	expect_status(run, "cpu_limit");
}

Test(kinds, disk_and_processes_are_capped) {
	const struct run run = SH(
		"grep -c '^MemTotal: *262144 ' /proc/meminfo; "
		"for f in f /tmp/f /dev/f /dev/net/f; do head -c 3M /dev/zero 2>&- >$f || echo full; done; "
		"for i in 1 2 3 4 5 6 7 8; do sleep 9 & echo $i; done",
		"-m", "256M", "--disk", "1M", "--pids", "5", "-t", "2m");
	expect_that(run, text_equal(run.out, "1\nfull\nfull\nfull\nfull\n1\n2\n3\n4\n"));
	expect_in(run, json_at(&run, "limits_hit"), "disk");
}

Test(kinds, files_go_in_and_come_out) {
	const struct run run =
		shell("mkdir -p w/d ro; echo 1 >w/d/a; echo x >w/old; echo secret >w/.env; echo 2 >in; "
	          "echo 3 >ro/c; "
	          "agentrun -t 2m -w w --in in --ro ro --apply --out out -- sh -c \"cat d/a in "
	          "$PWD/ro/c >all; cat .env; echo >$PWD/ro/c; "
	          "mv d e; rm old; ln -s /etc/passwd l; mkdir -p .git/hooks; echo >.git/hooks/h\"");
	expect_files(run, "added file .git/hooks/h (dot_path);added file all;deleted file d/a;added "
	                  "file e/a;added symlink l (link);deleted file old;");
	expect_printed(shell("cat w/all out/all ro/c w/.env | xargs; ls w | xargs"),
	               "1 2 3 1 2 3 3 secret\nall e\n");
}

Test(kinds, no_new_file_is_from_the_future) {
	const struct run run =
		SH("echo x >f; then=$(date -r f +%s%N); echo $(($(date +%s%N) >= then))", "-t", "2m");
	expect_ok(run, "1\n");
}

Test(kinds, nothing_of_the_host_is_there) {
	enter_world();
	const char *canary = scratch_file("canary", "canary-in-a-file");
	setenv("CANARY", "canary-in-a-variable", true);
	const struct run run =
		AGENTRUN("-t", "2m", "-l", "bash", "-c",
	             xasprintf("cat %s /guest%s /proc/*/environ /proc/*/root%s; id -u; grep CapEff "
	                       "/proc/self/status; echo >/usr/x || echo sealed; "
	                       "(: </proc/1/mem) && echo reached; "
	                       "for to in 203.0.113.10/7 127.0.0.1/8080; do (: </dev/tcp/$to) && echo "
	                       "reached; done; uname -r >&2",
	                       canary, canary, canary));
	expect_not_in(run, run.printed, "canary-in");
	expect_not_in(run, run.printed, "reached\\n");
	expect_in(run, run.printed, "1000\\nCapEff:\\t0000000000000000\\nsealed\\n");
	expect_that(run,
	            text_equal(text_at(&run, "audit.enforced.kernel"), "host") == is_kind("namespace"));
	cr_assert_str_empty(world_log());
}

Test(kinds, a_grant_opens_that_host_alone) {
	enter_world();
	const struct run run = AGENTRUN("-t", "2m", "--allow-net", "a.test:25", "--", "bash", "-c",
	                                "head -n1 </dev/tcp/a.test/25; : </dev/tcp/b.test/25");
	expect_that(run, text_starts_with(run.out, "220 hello"));
	expect_egress(run, "+a.test:25;-b.test:null not_granted;");
}

Test(kinds, a_reader_that_leaves_ends_the_program) {
	expect_printed(shell("agentrun -t 2m -f raw --result r -- yes | head -n1; jq -r .signal r"),
	               "y\nSIGPIPE\n");
}

Test(kinds, a_killed_agentrun_leaves_no_process) {
	const struct run run =
		shell("agentrun -t 2m -f raw -- sh -c 'echo on; sleep 99' >said & until "
	          "[ -s said ] || ! kill -0 $!; do sleep .1; done; "
	          "init=$(pgrep -P $!); below=$(pgrep -P $init); kill -9 $!; "
	          "for i in $(seq 100); do ps -o stat= -p \"$(echo $init $below)\" | grep "
	          "-qv Z || break; sleep .1; done; cat said; echo $((i < 100))");
	expect_printed(run, "on\n1\n");
}

Test(kinds, a_warm_one_serves_a_request_on_an_image) {
	setenv("XDG_DATA_HOME", xasprintf("%s/data", scratch()), true);
	scratch_file("in", "{\"language\":\"sh\",\"code\":\"read a </etc/own; read b <f; read c; echo "
	                   "$a $b $c\",\"files\":{\"f\":\"2\\n\"},\"stdin\":\"3\\n\"}");
	expect_printed(shell("python3 %s /canary 0; agentrun image import i oci >/dev/null; "
	                     "agentrun batch --warm 1 --rootfs i in | jq -j '.audit.warm, .stdout, "
	                     ".error.message // empty'",
	                     helper_path("archives.py")),
	               "trueimage 2 3\n");
}

Test(kinds, webassembly_gets_only_the_working_directory) {
	if (!*setting("WASM"))
		cr_skip_test("it needs a WebAssembly runtime and compiler; ./dev test --hosts has them");
	const struct run run = shell(
		"echo given >in; echo typed | PATH=$PATH:%s agentrun -t 2m --in in -e X=set %s --word",
		setting("WASM"), helper_path("wasi.wasm"));
	expect_that(run, run.exit == 3 && text_equal(run.out, "--word set typed given closed\n"));
	expect_files(run, "added file out;");
	expect_json(run, "audit.code.language", "\"wasm\"");
}

Test(refusals, a_kind_names_what_it_lacks_or_cannot_honour_and_never_steps_down) {
	static const char *const cases[][3] = {
		{ "--isolation gvisor", "host", "package runsc" },
		{ "--isolation vm", "host", "package qemu-system-x86" },
		{ "--isolation vm --host-port 80", "usage", "cannot honour --host-port" },
		{ "--isolation gvisor --kernel k", "usage", "cannot honour --kernel" },
		{ "--isolation vm --allow-net [2001:db8::1]", "usage", "an IPv6 address" },
		{ "--accel tcg", "usage", "cannot honour --accel" },
		{ "--locked --isolation namespace", "locked", "--isolation" },
		{ "--rootfs / ", "usage", "--rootfs host" },
		{ "--rootfs /usr --tool sh", "usage", "--tool" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const struct run run =
			shell("PATH=/nowhere %s %s -- /bin/echo ran", helper_path("agentrun"), cases[i][0]);
		expect_that(run, text_equal(text_at(&run, "error.code"), cases[i][1]) &&
		                     strstr(run.complained, cases[i][2]) && !*run.out);
	}
	const struct run few =
		shell("prlimit --nofile=256 %s --isolation gvisor -- true", helper_path("agentrun"));
	expect_in(few, few.complained, "ulimit -n");
	const struct run report = shell("PATH=/nowhere %s doctor --json", helper_path("agentrun"));
	expect_json(report, "isolation.namespace.state", "\"ok\"");
	expect_json(report, "isolation.gvisor.state", "\"absent\"");
}
