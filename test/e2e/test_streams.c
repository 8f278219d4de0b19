/* Standard input, the two formats, and the result file. */
#include "base/digest.h"
#include "base/text/text.h"
#include "harness.h"

Test(streams, only_what_the_program_reads_is_consumed) {
	const char *group = "{ agentrun --result r -f raw -- sh -c 'read a; echo got $a'; cat; }";
	const struct run piped = shell("seq 3 | %s", group);
	expect_printed(piped, "got 1\n2\n3\n");
	const struct run file = shell("seq 100000 >lines; %s <lines | sed -n '1,2p;$p;$='", group);
	expect_printed(file, "got 1\n2\n100000\n100000\n");
	const struct run result = shell("cat r");
	cr_assert_str_eq(text_at(&result, "audit.sha256.stdin"), digest_of("1\n", 2).hex);
}

Test(streams, input_can_be_empty_or_a_file_or_a_fifo) {
	const struct run none = shell("echo x | agentrun -n -- cat");
	expect_ok(none, "");
	const struct run file = shell("echo y >in; echo x | agentrun --stdin in -- cat");
	expect_ok(file, "y\n");
	const struct run fifo = shell("mkfifo f; (sleep .2; echo z >f) & agentrun --stdin f -- cat");
	expect_ok(fifo, "z\n");
}

Test(streams, input_and_output_can_take_turns) {
	const struct run run =
		shell("mkfifo back; { echo 1; read a; echo $a; read a; echo $a >&2; } <back "
	          "| agentrun -f raw -- sh -c 'while read n; do echo $((n+1)); done' >back");
	expect_that(run, text_equal(run.complained, "3\n"));
}

Test(streams, a_terminal_is_not_read_and_gets_an_indented_result) {
	const struct run run = shell("mkfifo never; script -qec 'agentrun -- cat' /dev/null <>never");
	expect_in(run, run.printed, "\n\t\"status\":\t\"ok\"");
}

Test(streams, invalid_and_invisible_characters_are_shown_for_what_they_are) {
	const struct run run =
		AGENTRUN("--", "printf", "a\\377\\342\\200\\256\\363\\240\\201\\201\\303\\251");
	expect_in(run, run.printed, "\"stdout\":\"a\xef\xbf\xbd\\u202e\\udb40\\udc41\xc3\xa9\"");
	expect_json(run, "output.stdout.lossy", "true");
	expect_json(run, "output.stderr.lossy", "false");
}

Test(streams, raw_passes_everything_byte_for_byte) {
	const struct run run =
		shell("head -c 3000000 /dev/urandom >in; "
	          "agentrun -f raw --max-output 1K --result r -- tee /dev/stderr <in "
	          "2>err | { sleep .3; cat; } >out; cmp in out && cmp in err && cat r");
	expect_status(run, "ok");
	expect_json(run, "limits_hit", "[]");
	expect_in(run, shell("sha256sum in").printed, text_at(&run, "audit.sha256.stdout"));
}

Test(streams, raw_keeps_the_exit_status_and_tells_of_a_cap_in_one_line) {
	const struct run failed = SH("echo out; echo err >&2; exit 7", "-f", "raw");
	expect_printed(failed, "out\n");
	expect_that(failed, failed.exit == 7 && text_equal(failed.complained, "err\n"));
	const struct run late = AGENTRUN("-f", "raw", "-t", "100ms", "--", "sleep", "9");
	expect_that(late, late.exit == 124 && late.printed_size == 0);
	cr_assert_str_eq(late.complained, "agentrun: The run was ended at its wall time of 100ms; "
	                                  "raise it with --timeout.\n");
}

Test(streams, raw_ends_when_its_reader_does) {
	const struct run run = shell("agentrun -f raw --result r -- yes | head -1 >/dev/null; cat r");
	expect_json(run, "signal", "\"SIGPIPE\"");
}

Test(streams, the_result_file_holds_the_same_result) {
	const struct run run = shell("seq 9999 >r; agentrun --result r -- echo hi");
	expect_printed(run, read_file(xasprintf("%s/r", scratch())));
}

Test(streams, a_result_file_that_fails_is_an_error_after_the_program) {
	const struct run run = AGENTRUN("--result", "/dev/full", "--", "echo", "hi");
	expect_that(run, text_equal(run.status, "ok") && run.exit == 125);
	expect_json(run, "error.code", "\"io\"");
}
