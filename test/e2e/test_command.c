/* The command line: its three forms, its options, and bad input. */
#include "base/digest.h"
#include "base/text/text.h"
#include "harness.h"

Test(command, arguments_reach_execve_unchanged) {
	const struct run run = COMMAND(helper_path("agentrun"), "run", "--", "printf", "[%s]", "",
	                               "a b", "$HOME", "*", "--help", "--");
	expect_ok(run, "[][a b][$HOME][*][--help][--]");
	expect_json(run, "audit.code", "null");
}

Test(command, options_stop_at_the_file) {
	const struct run run = AGENTRUN(scratch_file("args.sh", "echo \"$0 $*\""), "-t", "x", "--help");
	expect_ok(run, "args.sh -t x --help\n");
}

Test(command, code_can_come_from_standard_input) {
	const struct run run = shell("echo 'echo hi; cat' | agentrun -l sh");
	expect_ok(run, "hi\n");
	const struct run fed = shell("echo data >in; echo cat | agentrun -l sh --stdin in");
	expect_ok(fed, "data\n");
}

Test(command, the_language_comes_from_the_option_then_the_first_line_then_the_extension) {
	const char *file = scratch_file("which.pl", "#!/usr/bin/env bash\necho \"${BASH:+bash}\"");
	const struct run by_line = AGENTRUN(file), by_option = AGENTRUN("-l", "sh", file);
	expect_ok(by_line, "bash\n");
	expect_json(by_line, "audit.code.language", "\"bash\"");
	expect_json(by_option, "audit.argv", "[\"sh\",\"which.pl\"]");
}

Test(command, a_first_line_keeps_its_options_and_may_name_any_interpreter) {
	const struct run strict = AGENTRUN(scratch_file("e", "#!/bin/sh -e\nfalse\necho on"));
	expect_that(strict, strict.exit == 1 && *strict.out == '\0');
	const struct run awk = AGENTRUN(scratch_file("a", "#!/usr/bin/awk -f\nBEGIN { print 42 }"));
	expect_ok(awk, "42\n");
	const struct run moved = AGENTRUN(scratch_file("m", "#!/opt/elsewhere/bash\necho 42"));
	expect_ok(moved, "42\n");
}

Test(command, variables_are_set_passed_and_recorded_by_name) {
	setenv("PASSED", "mine", 1);
	const struct run run =
		SH("echo $A $PASSED $HOME", "-e", "A=1", "-eA=x=y", "--env=PASSED", "-e", "HOME=/tmp");
	expect_ok(run, "x=y mine /tmp\n");
	expect_in(run, json_at(&run, "audit.env"), "\"A\",\"PASSED\"");
	expect_not_in(run, json_at(&run, "audit"), "mine");
}

Test(command, the_audit_record_tells_what_was_asked) {
	const struct run run = shell(
		"echo in | agentrun --tenant 'a\"b' --request-id r1 -t 1.5m -m '512 mb' --cpus 1 "
		"--cpu-time 20 --pids 9 --disk 1GiB --inodes 7 --max-output 100 -p debug -l sh -c cat");
	expect_json(run, "audit.tenant", "\"a\\\"b\"");
	expect_json(run, "audit.request_id", "\"r1\"");
	expect_json(run, "audit.limits",
	            "{\"timeout_ms\":90000,\"cpu_time_ms\":20000,\"cpus\":1,\"memory_bytes\":536870912,"
	            "\"pids\":9,\"disk_bytes\":1073741824,\"inodes\":7,\"max_output_bytes\":100,"
	            "\"net_rate_bytes\":52428800,\"net_max_bytes\":2147483648}");
	expect_json(run, "audit.policy.name", "\"debug\"");
	expect_json(run, "audit.code",
	            xasprintf("{\"language\":\"sh\",\"bytes\":3,\"sha256\":\"%.64s\"}",
	                      shell("printf cat | sha256sum").printed));
	cr_assert_str_eq(text_at(&run, "audit.sha256.stdin"), digest_of("in\n", 3).hex);
	cr_assert_str_eq(text_at(&run, "audit.sha256.stdout"), digest_of("in\n", 3).hex);
	cr_assert_str_eq(text_at(&run, "audit.sha256.stderr"), digest_of("", 0).hex);
	const struct run age = shell("echo $((($(date +%%s) - $(date -d %s +%%s)) / 300))",
	                             text_at(&run, "audit.started_at"));
	expect_printed(age, "0\n");
	const struct run other = AGENTRUN("--", "true");
	cr_assert_str_neq(text_at(&run, "id"), text_at(&other, "id"));
	expect_not_in(run, run.printed, text_at(&other, "audit.policy.sha256"));
	const struct run sum =
		shell("cd %s; cat default.json strict.json | sha256sum", helper_path("source/policies"));
	const struct run strict = AGENTRUN("-p", "strict", "--", "true");
	expect_in(sum, sum.printed, text_at(&strict, "audit.policy.sha256"));
	expect_that(other, number_at(&other, "audit.limits.timeout_ms") == 30000);
}

static void expect_error(const struct run *run, int exit, const char *code, const char *cause,
                         const char *fix) {
	expect_status(*run, exit == 125 ? "error" : "exec_failed");
	expect_that(*run, run->exit == exit && *run->out == '\0');
	expect_that(*run, text_equal(text_at(run, "error.code"), code));
	expect_in(*run, text_at(run, "error.message"), cause);
	expect_in(*run, text_at(run, "error.hint"), fix);
	expect_json(*run, "exit_code", "null");
	expect_that(*run, strchr(run->complained, '\n') == strchr(run->complained, '\0') - 1);
}

Test(command, bad_input_names_its_cause_and_its_fix) {
	static const char *const cases[][3] = {
		{ "", "nothing to run", "agentrun -- COMMAND" },
		{ "ls -l", "'ls' is neither", "agentrun -- ls" },
		{ "--", "no command", "COMMAND" },
		{ "--time 5 -- echo", "unknown option --time", "--timeout" },
		{ "--memroy 1G -- echo", "--memroy", "--memory" },
		{ "--allow-all a.test -- echo", "unknown option", "--help" },
		{ "-t", "needs a value", "--timeout T" },
		{ "-m 12Q -- echo", "'12Q' is not understood", "512M" },
		{ "-m 512 -- echo", "too small", "from 1M" },
		{ "-t 0 -- echo", "above zero", "30s" },
		{ "--pids -4 -- echo", "above zero", "whole number" },
		{ "--disk 99999999999999999999 -- echo", "too large", "1024T" },
		{ "-f yaml -- echo", "unknown format", "json|text|raw" },
		{ "-e NOT_SET_ANYWHERE -- echo", "not set", "=VALUE" },
		{ "-l cobol -c x", "unknown language 'cobol'", "python, node" },
		{ "-l sh", "no code", "-c CODE" },
		{ "-c echo", "needs -l", "-l LANG" },
		{ "-l sh -c echo -- echo", "cannot be combined", "COMMAND" },
		{ "missing.py", "No such file", "check the path" },
		{ "./", "is a folder", "a file in it" },
		{ "notes.txt", "cannot tell the language", "-l LANG" },
		{ "/bin/true", "compiled program", "agentrun -- COMMAND" },
		{ "--stdin missing -- echo", "No such file", "-n" },
		{ "--stdin . -- echo", "is a folder", "a file in it" },
		{ "-n --stdin notes.txt -- echo", "contradict", "one of them" },
		{ "--result notes.txt -l sh notes.txt", "would overwrite", "another file" },
		{ "-t 5x --result notes.txt notes.txt", "not understood", "30s" },
		{ "huge.py", "16 MiB", "--stdin" },
		{ "-l sh <huge.py", "16 MiB", "--stdin" },
		{ "--allow-net https://u:p@a.test:8443/x -- echo", "not a URL",
		  "--allow-net a.test:8443," },
		{ "--allow-net a.test --secret TOKEN@b.test -- echo", "not granted",
		  "--allow-net 'b.test'" },
		{ "--allow-net a.test --secret NOT_SET@a.test -- echo", "not set", "export" },
		{ "--allow-net a.test --secret PATH@a.test -e P=$PATH -- echo", "hand over", "stand-in" },
		{ "--allow-net a.test --ca-file notes.txt -- echo", "no PEM", "PEM file" },
	};
	const char *notes = scratch_file("notes.txt", "echo ran");
	shell("truncate -s 16777217 huge.py");
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const struct run run = shell("agentrun %s", cases[i][0]);
		expect_error(&run, 125, "usage", cases[i][1], cases[i][2]);
		expect_json(run, "phase", "\"setup\"");
		expect_json(run, "usage.wall_ms", "null");
	}
	cr_assert_str_eq(read_file(notes), "echo ran");
	const struct run policy = AGENTRUN("-p", "lax", "--", "echo");
	expect_error(&policy, 125, "policy", "'lax'", "default, strict, build, debug");
	const struct run file = AGENTRUN("--result", "/nonexistent/r", "--", "echo");
	expect_error(&file, 125, "io", "No such file", "folder that exists");
}

Test(command, code_of_exactly_the_limit_runs) {
	skip_if_emulated();
	const struct run run =
		shell("{ echo 'echo hi; exit'; yes '#'; } | head -c 16M | agentrun -l sh");
	expect_ok(run, "hi\n");
	expect_json(run, "audit.code.bytes", "16777216");
}

Test(command, what_cannot_be_executed_says_why) {
	const struct run missing = AGENTRUN("--", "no-such-command");
	expect_error(&missing, 127, "not_found", "no-such-command", "PATH");
	const struct run phrase = AGENTRUN("--", "echo hi");
	expect_error(&phrase, 127, "not_found", "echo hi", "-l sh -c");
	const struct run data = AGENTRUN("--", "/etc/passwd");
	expect_error(&data, 126, "not_executable", "Permission denied", "executable");
	const struct run interpreter = AGENTRUN("-e", "PATH=/opt", "-l", "ruby", "-c", "puts 1");
	expect_error(&interpreter, 127, "not_found", "ruby", "install");
	const struct run claimed = SH("exit 127");
	expect_that(claimed, text_equal(claimed.status, "failed") && claimed.exit == 127);
}

Test(command, an_error_cannot_carry_escapes_to_the_terminal) {
	const struct run run = AGENTRUN("--", "a\033[2J\nb\xff");
	expect_in(run, run.complained, "a\\u001b[2J\\nb\xef\xbf\xbd");
}

Test(command, an_error_reaches_the_format_and_the_file_that_follow_it) {
	const struct run raw = shell("agentrun --nope 1 -f raw --tenant t --result r -- echo");
	expect_that(raw, raw.exit == 125 && raw.printed_size == 0 && strstr(raw.complained, "--nope"));
	const struct run kept = shell("cat r");
	expect_json(kept, "audit.tenant", "\"t\"");
}

Test(command, help_has_examples_and_version_has_the_version) {
	const struct run help = AGENTRUN("--help"), version = AGENTRUN("--version");
	expect_that(help, help.exit == 0 && strstr(help.printed, "agentrun -l python -c"));
	expect_in(help, help.printed, "wall time (30s)");
	const struct run run = AGENTRUN("--", "true");
	expect_printed(version, xasprintf("agentrun %s\n", text_at(&run, "audit.version")));
}

Test(command, the_binary_is_a_hardened_pie) {
	skip_if_emulated();
	const struct run run = COMMAND("readelf", "-W", "-dls", helper_path("agentrun"));
	expect_that(run, strstr(run.printed, "NOW PIE") && strstr(run.printed, "GNU_RELRO"));
	expect_that(run, strstr(run.printed, "__stack_chk_fail") && strstr(run.printed, "printf_chk"));
	expect_that(run, !strstr(run.printed, " RWE ") && !strstr(run.printed, "RUNPATH"));
}
