/* agentrun batch: lines in, results out, turns, back-pressure and resuming. */
#include "harness.h"

#define TRUE "{\"argv\":[\"true\"]}"
#define IDS "jq -r .audit.request_id"

Test(batch, answers_the_manuals_example_each_from_a_fresh_sandbox) {
	scratch_file("in",
	             xasprintf("%s%s", manual_example("agentrun-batch.7", 0),
	                       "{\"argv\":[\"sh\",\"-c\",\"ls -A /tmp . | xargs; touch /tmp/a\"]}\n"
	                       "{\"argv\":[\"sh\",\"-c\",\"ls -A /tmp . | xargs; exit 3\"]}"));
	const struct run run = shell(
		"agentrun batch -j1 in >out; echo $?; cat out >>\"${AGENTRUN_TEST_RESULTS:-/dev/null}\"; "
		"jq -c '[.audit.request_id, .status, .stdout, .audit.locked]' out");
	expect_printed(
		run, "0\n[\"t1\",\"ok\",\"hi\\n\",true]\n[\"t2\",\"ok\",\"\",true]\n"
			 "[\"3\",\"ok\",\".: /tmp:\\n\",true]\n[\"4\",\"failed\",\".: /tmp:\\n\",true]\n");
	expect_in(run, run.complained, " s: 3 ok, 1 failed\n");
	expect_not_in(run, run.complained, "\r");
}

TestSuite(lines, .init = skip_if_emulated);

Test(lines, bad_ones_get_an_error_with_their_id_and_the_rest_go_on) {
	static const char *const cases[][2] = {
		{ "\xef\xbb\xbf" TRUE "\r", "1 null ok" },
		{ " \t\r", NULL },
		{ "{\"argv\":", "3 null usage" },
		{ "[1]", "4 null usage" },
		{ "{\"argv\":[\"true\"],\"timeot\":1,\"request_id\":\"late\"}", "late null usage" },
		{ "{\"ro\":\"/etc\",\"request_id\":17,\"tenant\":\"t\"}", "17 t locked" },
		{ "{\"argv\":[\"true\"],\"memory\":\"2G\"}", "7 null locked" },
		{ "{\"argv\":[\"true\"],\"request_id\":[]}", "8 null usage" },
		{ "{\"argv\":[\"true\"],\"format\":\"raw\"}", "9 null usage" },
		{ "{\"argv\":[\"true\"],\"jobs\":9}", "10 null usage" },
		{ "{\"argv\":[\"no-such-command\"]}", "11 null not_found" },
		{ "{\"argv\":[\"true\"],\"request_id\":9007199254740993}", "12 null usage" },
		{ "\xef\xbb\xbf" TRUE, "13 null ok" },
	};
	const char *input = "", *wanted = "14 null usage\n15 null ok\n";
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		input = xasprintf("%s%s\n", input, cases[i][0]);
		wanted = cases[i][1] ? xasprintf("%s%s\n", wanted, cases[i][1]) : wanted;
	}
	scratch_file("in", input);
	scratch_file("wanted", wanted);
	expect_printed(
		shell(
			"pad() { printf '" TRUE "'; head -c $(($1 - 17)) /dev/zero | tr '\\0' ' '; }; "
			"{ cat in; pad 33554433; echo; pad 33554432; } | agentrun batch >out; "
			"cat out >>\"$AGENTRUN_TEST_RESULTS\"; "
			"jq -r '\"\\(.audit.request_id) \\(.audit.tenant) \\(.error.code // .status)\"' out | "
			"sort >got; sort wanted | diff - got; grep -c '32 MiB' out"),
		"1\n");
}

Test(lines, a_request_cannot_have_deep_paths_or_both_code_and_a_command) {
	expect_printed(shell("{ for n in 31 32; do jq -nc '{argv: [\"true\"], files: {(\"d/\" * '$n' + "
	                     "\"f\"): \"\"}}'; done; "
	                     "echo '{\"language\":\"sh\",\"code\":\"\",\"argv\":[\"a\"]}'; } | "
	                     "agentrun batch -j1 | jq -r '.error.code // .status'"),
	               "ok\nusage\nusage\n");
}

Test(lines, a_bad_command_line_stops_the_batch_before_any_request) {
	static const char *const cases[][2] = {
		{ "--shard 4/4 in", "from 0 to N-1" },
		{ "--shard 1 in", "from 0 to N-1" },
		{ "--jobs 0 in", "above zero" },
		{ "missing", "No such file" },
		{ ".", "Is a directory" },
		{ "in in", "takes one FILE" },
		{ "--locked in", "< FILE" },
		{ "-f text in", "only JSON" },
		{ "--out o in", "single run" },
		{ "--ro /missing in", "--ro /missing" },
		{ "--resume in in", "holds no result" },
		{ "in >>in", "file of requests" },
		{ "wide", "UTF-16" },
		{ "in.gz", "zcat" },
		{ "--preload node:fs in", "only python" },
		{ "--preload pandas in", "python:pandas" },
	};
	shell("echo '" TRUE "' >in; gzip -k in; iconv -t UTF-16 in >wide");
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const struct run run = shell("agentrun batch %s", cases[i][0]);
		expect_that(run, run.exit == 125 && !*run.printed && strstr(run.complained, cases[i][1]));
	}
	expect_printed(shell("cat in"), TRUE "\n");
	const struct run alone = AGENTRUN("--jobs", "2", "--", "true");
	expect_in(alone, alone.complained, "an option of agentrun batch");
}

Test(lines, a_co_process_answers_each_before_the_next_comes) {
	expect_printed(shell("mkfifo to from; timeout 60 agentrun batch <to >from & exec 3>to 4<from; "
	                     "for i in 1 2 3; do echo '" TRUE "' >&3; head -n1 <&4 | " IDS "; done; "
	                     "exec 3>&-; wait $!; echo $?"),
	               "1\n2\n3\n0\n");
}

Test(lines, shards_take_each_line_once) {
	expect_printed(shell("{ yes '" TRUE "' | head -4; echo; yes '" TRUE
	                     "' | head -3; } >in; for i in 0 1 2; do "
	                     "agentrun batch -j1 --shard $i/3 in | " IDS " | xargs; done"),
	               "1 4 7\n2 8\n3 6\n");
}

Test(lines, tenants_take_turns) {
	expect_printed(shell("for t in a a a a a b b c; do echo "
	                     "'{\"argv\":[\"true\"],\"tenant\":\"'$t'\"}'; done >in; "
	                     "agentrun batch -j1 in | jq -r .audit.tenant | xargs"),
	               "a b c a b a a a\n");
}

Test(lines, jobs_is_how_many_run_at_once) {
	expect_printed(shell("yes '{\"argv\":[\"sleep\",\"%s\"]}' | head -5 >in; "
	                     "agentrun batch -j3 --audit-log log in & "
	                     "until [ $(pgrep -cfx 'sleep %s') -ge 3 ]; do sleep .05; done; sleep .3; "
	                     "wc -l <log; kill $!; wait $!; echo $?",
	                     marker(), marker()),
	               "3\n143\n");
	cr_assert_eq(count_marked(), 0);
}

Test(lines, a_reader_that_stalls_stops_the_intake) {
	const struct run run =
		shell("yes '" TRUE "' | head -100000 >in; mkfifo out; exec 3<in; "
	          "agentrun batch -j2 --audit-log log <&3 >out & exec 4<out; "
	          "until [ -s log ] && n=$(wc -l <log) && sleep 1 && [ $n = $(wc -l <log) ]; do sleep "
	          ".1; done; "
	          "echo $((n < 400)) $(($(awk '/^pos/ { print $2 }' /proc/$$/fdinfo/3) < 100000)); "
	          "head -300 <&4 | wc -l; exec 4<&-; wait $!; echo $?");
	expect_printed(run, "1 1\n300\n141\n");
}

Test(lines, a_terminal_shows_progress_and_time_left) {
	const struct run run = shell("yes '{\"argv\":[\"sleep\",\".15\"]}' | head -8 >in; script -qc "
	                             "'agentrun batch -j1 in >out' /dev/null");
	expect_in(run, run.printed, " of 8 requests, ");
	expect_in(run, run.printed, "s left");
	expect_in(run, run.printed, "\r\033[Kagentrun: 8 answered");
}

/* Init is a fork, and the program's peak starts from init's. */
Test(lines, a_sandbox_holds_nothing_of_the_requests_that_wait) {
	expect_printed(
		shell("{ echo '{\"argv\":[\"sleep\",\"1\"]}'; echo '" TRUE "'; printf '" TRUE "'; "
	          "head -c 30000000 /dev/zero | tr '\\0' ' '; } >in; agentrun batch -j1 in | "
	          "jq 'select(.audit.request_id == \"2\") | .usage.max_rss_bytes < 1e7'"),
		"true\n");
}

Test(lines, a_supervisor_that_dies_costs_one_error_result) {
	expect_printed(
		shell("printf '%%s\\n' '{\"argv\":[\"sleep\",\"%s\"]}' '" TRUE
	          "' | agentrun batch -j1 >out & "
	          "until p=$(pgrep -fx 'sleep %s'); do sleep .05; done; "
	          "kill -9 $(ps -o ppid= $(ps -o ppid= $p)); wait; jq -r '.error.code // .status' out",
	          marker(), marker()),
		"host\nok\n");
}

TestSuite(resume, .init = skip_if_emulated);

Test(resume, after_each_of_many_kills_none_is_lost_or_doubled) {
	const struct run run = shell(
		"seq 150 | awk '{ printf "
		"\"{\\\"argv\\\":[\\\"echo\\\",\\\"%%d\\\"],\\\"request_id\\\":%%d}\\n\", $1, $1 %% 7 }' "
		">in; "
		": >out; for cut in 0 1 2 500 0 900; do n=$(wc -l <out); agentrun batch -j4 --resume out "
		"in >>out & "
		"until [ $(wc -l <out) -gt $n ] || [ $n -ge 150 ]; do :; done; kill -9 $!; wait; truncate "
		"-s -$cut out; done; "
		"agentrun batch --resume out in | tee -a out >/dev/null; "
		"jq -j .stdout out | sort -n >got; seq 150 | diff - got; agentrun batch --resume out in");
	expect_printed(run, "");
	expect_in(run, run.complained, "150 had been answered before\n");
}

Test(resume, requests_that_share_an_id_are_answered_in_their_order) {
	scratch_file("in", "{\"argv\":[\"sh\",\"-c\",\"sleep .5; echo 1\"],\"request_id\":\"x\"}\n"
	                   "{\"argv\":[\"echo\",\"2\"],\"request_id\":\"x\"}\n");
	expect_printed(shell("agentrun batch -j2 in >out; head -1 out >one; "
	                     "agentrun batch --resume one in | cat out - | jq -j .stdout"),
	               "1\n2\n2\n");
}

/* As a scheduler ends a job: the program first, and the batch a moment later. */
Test(resume, a_run_that_the_batchs_own_end_cuts_off_gets_no_result) {
	static const char script[] =
		"printf '%%s\\n' '" TRUE
		"' '{\"argv\":[\"sleep\",\"%s\"]}' >in; agentrun batch -j1 in >out & "
		"until p=$(pgrep -fx 'sleep %s'); do sleep .05; done; kill $p %s; wait $!; echo $? $(jq -r "
		".status out)";
	expect_printed(shell(script, marker(), marker(), "$!"), "143 ok\n");
	expect_printed(shell(script, marker(), marker(), ""), "0 ok signaled\n");
}

Test(resume, a_fault_of_the_host_stops_the_batch_and_answers_nothing) {
	const struct run run =
		shell("mkdir logs; mkfifo to; : >out; agentrun batch --audit-log logs/a --resume out <to "
	          ">>out & exec 3>to; "
	          "echo '" TRUE "' >&3; until [ -s out ]; do sleep .05; done; mv logs gone; echo '" TRUE
	          "' >&3; "
	          "exec 3>&-; wait $!; echo $? $(jq -r .status out)");
	expect_printed(run, "125 ok\n");
	expect_in(run, run.complained, "logs/a");
}

Test(resume, a_second_batch_on_the_same_file_is_refused) {
	const struct run run =
		shell("echo '{\"argv\":[\"sleep\",\"%s\"]}' >in; agentrun batch --resume out in >>out & "
	          "until pgrep -fx 'sleep %s' >/dev/null; do sleep .05; done; "
	          "agentrun batch --resume out in; echo $?; kill $!; wait",
	          marker(), marker());
	expect_printed(run, "125\n");
	expect_in(run, run.complained, "another batch is still using");
}

Test(resume, the_manuals_recipe_for_gnu_parallel_works) {
	if (shell("command -v parallel").exit != 0)
		cr_skip_test("GNU parallel is missing; ./dev test unpacks it");
	scratch_file("recipe", manual_example("agentrun-batch.7", 3));
	expect_printed(
		shell("yes '" TRUE
	          "' | head -10 >requests.jsonl; export HOME=$PWD; sh recipe && sh recipe && "
	          "agentrun verify audit-*.log >/dev/null && " IDS
	          " results-*.jsonl | sort -n | xargs"),
		"1 2 3 4 5 6 7 8 9 10\n");
}
