/* Small inputs that break other sandboxes. */
#include "base/digest.h"
#include "base/text/text.h"
#include "harness.h"

Test(cases, python_has_pools_ptys_users_and_localhost) {
	skip_if_emulated();
	const struct run run = PYTHON("import multiprocessing, os, pwd, socket\n"
	                              "with multiprocessing.Pool() as p: print(p.map(abs, [-1, -2]))\n"
	                              "os.openpty(); print(pwd.getpwuid(os.getuid()).pw_name)\n"
	                              "s = socket.create_server(('localhost', 80))\n"
	                              "socket.create_connection(('localhost', 80)).send(b'hi')\n"
	                              "print(s.accept()[0].recv(2))");
	expect_ok(run, "[1, 2]\nsandbox\nb'hi'\n");
	expect_json(run, "denied", "[]");
}

Test(cases, asyncio_hears_from_its_threads) {
	skip_if_emulated();
	const struct run run = PYTHON(
		"import asyncio, time; asyncio.run(asyncio.to_thread(time.sleep, .3)); print('back')");
	expect_ok(run, "back\n");
}

Test(cases, the_locale_is_utf8) {
	const struct run run = SH("printf 'na\\303\\257ve' | wc -m");
	expect_ok(run, "5\n");
}

#define BY_NAME "echo a >/dev/stdout; echo b >/dev/stderr; cat /dev/stdin"

Test(cases, the_streams_open_by_name) {
	const struct run run = shell("echo c | agentrun -- sh -c '" BY_NAME "'");
	expect_that(run, text_equal(run.out, "a\nc\n") && text_equal(run.err, "b\n"));
}

Test(cases, the_streams_open_by_name_when_node_gives_sockets) {
	skip_if_emulated();
	const struct run run =
		shell("node -e \"process.stdout.write(require('child_process').execFileSync('agentrun', "
	          "['--', 'sh', '-c', '" BY_NAME "'], {input: 'c\\n'}))\"");
	expect_that(run, text_equal(run.out, "a\nc\n") && text_equal(run.err, "b\n"));
}

Test(cases, home_is_writable_and_not_the_callers) {
	setenv("HOME", scratch(), 1);
	const struct run run = SH("mkdir -p ~/.cache/x && ls ~/.cache");
	expect_ok(run, "x\n");
	const struct run home = COMMAND("ls", "-A", scratch());
	expect_printed(home, "");
}

Test(cases, three_threads_for_each_visible_cpu_fit) {
	skip_if_emulated();
	const struct run run =
		PYTHON("import os, threading\nn = os.cpu_count(); gate = threading.Barrier(3 * n + 1)\n"
	           "for _ in range(3 * n): threading.Thread(target=gate.wait).start()\n"
	           "gate.wait(); print(n <= 2)");
	expect_ok(run, "True\n");
}

Test(cases, a_signal_to_itself_ends_the_program) {
	const struct run run = SH("kill -TERM $$; echo alive");
	expect_status(run, "signaled");
	expect_json(run, "signal", "\"SIGTERM\"");
	expect_that(run, run.exit == 143 && *run.out == '\0');
	skip_if_emulated();
	const struct run python =
		PYTHON("import os, signal; os.kill(os.getpid(), signal.SIGTERM); print('alive')");
	expect_that(python, text_equal(python.status, "signaled") && *python.out == '\0');
}

#define TAKE_256M "dd if=/dev/zero of=/dev/null bs=256M count=20"

Test(cases, four_endings_that_look_alike_are_told_apart) {
	const struct run memory = SH("exec " TAKE_256M, "-m", "64M");
	expect_that(memory, text_equal(memory.status, "memory_limit") && memory.exit == 124);
	const struct run exited = SH("exit 137");
	expect_that(exited, text_equal(exited.status, "failed") && exited.exit == 137);
	expect_json(exited, "exit_code", "137");
	const struct run killed = SH("kill -KILL $$");
	expect_that(killed, text_equal(killed.status, "signaled") && killed.exit == 137);
	expect_json(killed, "exit_code", "null");
	expect_json(killed, "limits_hit", "[]");
	const struct run late = AGENTRUN("-t", "1", "--", "sleep", "9");
	expect_that(late, text_equal(late.status, "timeout") && late.exit == 124);
	expect_json(late, "signal", "null");
	expect_that(late, number_at(&late, "usage.wall_ms") >= 1000);
}

Test(cases, a_childs_memory_kill_is_never_silent) {
	const struct run run = SH(TAKE_256M "; exit 0", "-m", "64M");
	expect_status(run, "memory_limit");
	expect_json(run, "limits_hit", "[\"memory\"]");
}

Test(cases, what_the_program_says_is_no_evidence) {
	const struct run run = SH("echo 'sandbox: permission denied' >&2; echo Killed >&2; exit 1");
	expect_status(run, "failed");
	expect_json(run, "denied", "[]");
	expect_json(run, "hints", "[]");
}

Test(cases, a_daemon_neither_delays_the_result_nor_survives) {
	const struct run run = SH(xasprintf("setsid sleep %s & echo started", marker()));
	expect_ok(run, "started\n");
	cr_assert_eq(count_marked(), 0);
}

Test(cases, output_before_a_timeout_is_kept) {
	static const char *const programs[][2] = {
		{ "python", "import time; print('step 1'); time.sleep(99)" },
		{ "perl", "print qq(step 1\\n); sleep 99" },
		{ "ruby", "puts 'step 1'; sleep 99" },
		{ "c", "#include <stdio.h>\n#include <unistd.h>\nint main(){puts(\"step 1\");sleep(99);}" },
	};
	struct job jobs[COUNT_OF(programs)];
	skip_if_emulated();
	for (size_t i = 0; i < COUNT_OF(programs); i++)
		jobs[i] = start_agentrun(WORDS("-t", *setting("EMULATED") ? "40" : "4", "-l",
		                               programs[i][0], "-c", programs[i][1]),
		                         NULL);
	for (size_t i = 0; i < COUNT_OF(programs); i++) {
		const struct run run = job_finish(jobs[i]);
		expect_that(run, text_equal(run.status, "timeout") && text_equal(run.out, "step 1\n"));
	}
}

Test(cases, a_large_input_neither_deadlocks_nor_fails) {
	const struct run copied = shell("head -c 5000000 /dev/zero | agentrun -- cat");
	expect_status(copied, "ok");
	expect_json(copied, "output.stdout.bytes", "5000000");
	expect_json(copied, "audit.sha256.stdin", json_at(&copied, "audit.sha256.stdout"));
	const struct run unread = shell("head -c 5000000 /dev/zero | agentrun -- true");
	expect_ok(unread, "");
	cr_assert_str_eq(text_at(&unread, "audit.sha256.stdin"), digest_of("", 0).hex);
}

Test(cases, an_open_input_does_not_hold_the_result_back) {
	const struct run run = shell("mkfifo never; exec 3<>never; agentrun -- true <never");
	expect_ok(run, "");
}

Test(cases, a_loops_input_is_left_alone) {
	const char *loop = "while read n; do agentrun -f raw -- echo $n; done";
	const struct run piped = shell("seq 3 | %s", loop);
	expect_printed(piped, "1\n2\n3\n");
	const struct run file = shell("seq 3 >lines; %s <lines", loop);
	expect_printed(file, "1\n2\n3\n");
}

Test(cases, awkward_bytes_make_valid_json) {
	const struct run run = AGENTRUN("--", "printf", "L\\000R\\033\"\\\\");
	expect_in(run, run.printed, "\"stdout\":\"L\\u0000R\\u001b\\\"\\\\\",");
	expect_json(run, "output.stdout",
	            "{\"bytes\":6,\"dropped\":0,\"cut_at\":null,\"lossy\":false}");
}

Test(cases, long_output_keeps_its_head_and_its_tail) {
	const struct run run = SH("seq 200000; echo LAST; exit 3", "--max-output", "4K");
	expect_that(run, text_equal(run.status, "failed") && run.exit == 3);
	expect_that(run, text_starts_with(run.out, "1\n2\n") && text_ends_with(run.out, "\nLAST\n"));
	expect_json(run, "output.stdout",
	            "{\"bytes\":1288900,\"dropped\":1284804,\"cut_at\":2048,\"lossy\":false}");
	expect_that(run, text_starts_with(run.out + 2048, "\n[agentrun: 1284804 bytes dropped]\n"));
	expect_json(run, "limits_hit", "[\"output\"]");
}

Test(cases, a_file_runs_however_it_was_saved) {
	static const char *const files[][2] = {
		{ "mark.sh", "\xef\xbb\xbf"
		             "echo hi\n" },
		{ "crlf.sh", "if true; then\r\necho hi\r\nfi\r\n" },
		{ "both", "\xef\xbb\xbf#!/bin/sh\r\necho hi\r\n" },
		{ "cr.sh", "#!/bin/sh\recho hi\r" },
		{ "My Script.SH", "echo hi" },
		{ "-x.sh", "echo hi" },
		{ "My Script.PY", "\xef\xbb\xbfprint('hi')\r\n" },
	};
	for (size_t i = 0; i < COUNT_OF(files); i++) {
		const struct run run = AGENTRUN(scratch_file(files[i][0], files[i][1]));
		expect_ok(run, "hi\n");
		expect_json(run, "files", "[]");
	}
	const struct run wide = shell("printf '\\377\\376e\\0c\\0' >wide.sh; agentrun wide.sh");
	expect_in(wide, text_at(&wide, "error.message"), "UTF-16");
}
