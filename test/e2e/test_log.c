/* --audit-log, keygen and verify. */
#include <signal.h>

#include "base/text/text.h"
#include "harness.h"

TestSuite(log, .init = skip_if_emulated);

#define SIGNED "agentrun --audit-log log --audit-key key "

Test(log, one_record_binds_the_run_and_the_manuals_script_checks_it) {
	scratch_file("data", "d");
	scratch_file("x.sh", "\xef\xbb\xbf"
	                     "cat data - >new\r\necho out\r\n");
	const struct run run = shell("umask 0; agentrun keygen key >/dev/null; echo in | " SIGNED
	                             "--in data --tenant t --request-id r x.sh | tee result");
	expect_ok(run, "out\n");
	expect_json(run, "audit.log.seq", "2");
	expect_in(run, shell("sha256sum data").printed, text_at(&run, "audit.inputs.0.sha256"));
	expect_printed(
		shell("stat -c %%a log key; jq -r .type log; tail -1 log | jq -j .code | cmp - x.sh && "
	          "jq -c '.audit.log = null' result >a && tail -1 log | jq -c .result | cmp - a && "
	          "echo same"),
		"600\n600\nstart\nend\nsame\n");
	scratch_file("check.py", manual_example("agentrun-log.5", 0));
	expect_printed(shell("python3 check.py log key.pub"),
	               xasprintf("%s\n", text_at(&run, "audit.log.sha256")));
	cr_assert_neq(shell("sed -i s/out/our/ log; python3 check.py log key.pub").exit, 0);
}

Test(log, sixty_four_runs_at_once_keep_one_chain) {
	const struct run run =
		shell("agentrun keygen key >/dev/null; for i in $(seq 64); do " SIGNED
	          "-t 2m -- seq 5000 >/dev/null & done; wait; agentrun verify log --key key.pub");
	expect_that(run, run.exit == 0 && number_at(&run, "records") == 128);
}

Test(log, without_a_start_record_nothing_runs) {
	scratch_file("notes", "{\n  \"my\": 1}\n");
	shell("agentrun keygen key; agentrun keygen loose; chmod 640 loose; ln -s other link; agentrun "
	      "--audit-log full -- true");
	static const char *const cases[][2] = {
		{ "agentrun --audit-log missing/log", "No such file" },
		{ "agentrun --audit-log notes", "not an audit log" },
		{ "agentrun --audit-log /dev/null", "not an audit log" },
		{ "agentrun --audit-log link", "symbolic links" },
		{ "agentrun --audit-log log --audit-key key.pub", "no Ed25519 PRIVATE KEY" },
		{ "agentrun --audit-log log --audit-key loose", "others than its owner" },
		{ "agentrun --audit-key key", "no log" },
		{ "prlimit --fsize=$(($(stat -c %s full) + 50)) agentrun --audit-log full", "too large" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const struct run run = shell("%s -- echo ran | cat", cases[i][0]);
		expect_that(run, text_equal(run.status, "error") && *run.out == '\0');
		expect_in(run, text_at(&run, "error.message"), cases[i][1]);
	}
	expect_printed(shell("agentrun verify full >/dev/null && cat notes"), "{\n  \"my\": 1}\n");
}

Test(log, an_end_record_that_cannot_be_written_is_an_error) {
	const struct run run = shell(
		"prlimit --fsize=200000 agentrun --max-output 1M --audit-log log -- seq 100000 | cat");
	expect_that(run, text_equal(run.status, "ok") && text_equal(text_at(&run, "error.code"), "io"));
	expect_json(run, "audit.log", "null");
}

Test(log, records_are_on_disk_before_the_sandbox_is_built_and_before_the_result) {
	const struct run run = shell(
		"strace -o trace -e fdatasync,clone,clone3,write %s $AGENTRUN_TEST_OPTIONS --audit-log log "
		"-- true >/dev/null; grep -oE '^fdatasync|CLONE_NEWPID|^write.1,' trace | uniq | xargs",
		helper_path("agentrun"));
	expect_printed(run, "fdatasync CLONE_NEWPID fdatasync write(1,\n");
}

Test(log, a_crash_is_reported_and_blocks_nothing) {
	const struct job job = start_agentrun(
		WORDS("--audit-log", xasprintf("%s/log", scratch()), "--", "sleep", marker()), NULL);
	await_sleeper();
	kill(job.pid, SIGKILL);
	job_finish(job);
	const struct run killed = shell("agentrun verify log");
	expect_that(killed,
	            killed.exit == 1 && strstr(killed.complained, "line 1: this start has no end"));
	const struct run torn = shell(
		"agentrun --audit-log log -- true >/dev/null; truncate -s -100 log; agentrun verify log");
	expect_that(torn, torn.exit == 1 && strstr(torn.complained, "line 3: it is torn"));
	const struct run later = shell("agentrun --audit-log log -- true");
	expect_json(later, "audit.log.seq", "4");
	expect_printed(
		shell("agentrun verify log --allow-crashes >out && jq -j '.problems[] | .line, .kind' out"),
		"3torn1unfinished2unfinished");
}

Test(log, a_cancelled_run_still_has_its_end) {
	const struct job job = start_agentrun(
		WORDS("--audit-log", xasprintf("%s/log", scratch()), "--", "sleep", marker()), NULL);
	await_sleeper();
	kill(job.pid, SIGTERM);
	job_finish(job);
	expect_printed(shell("agentrun verify log >/dev/null && tail -1 log | jq -r .result.status"),
	               "cancelled\n");
}

Test(log, a_cut_tail_takes_a_receipt_to_find_and_a_new_chain_the_key) {
	const struct run second =
		shell("agentrun keygen key >/dev/null; " SIGNED "-- true >/dev/null; " SIGNED "-- true");
	const char *head = text_at(&second, "audit.log.sha256");
	cr_assert_eq(
		shell(SIGNED "-- true >/dev/null; agentrun verify log --key key.pub --head %s", head).exit,
		0);
	cr_assert_eq(shell("head -2 log | agentrun verify - --key key.pub").exit, 0);
	cr_assert_eq(shell("head -2 log | agentrun verify - --head %s", head).exit, 1);
	const struct run forged =
		shell("agentrun --audit-log log -- true >/dev/null; agentrun verify log --key key.pub");
	expect_in(forged, forged.complained, "line 7: it is not signed");
	cr_assert_eq(shell("cp key was; agentrun keygen key; test $? = 125 && cmp key was").exit, 0);
}

Test(log, a_record_with_its_sum_taken_off_does_not_pass_for_torn) {
	const struct run run =
		shell("agentrun --audit-log log -- true >/dev/null; sed -i '2s/,\"sum\":.*/}/' log; "
	          "agentrun --audit-log log -- true >/dev/null; agentrun verify log --allow-crashes");
	expect_that(run, run.exit == 1 && strstr(run.complained, "line 2: it was changed"));
}

Test(log, keeps_the_values_of_an_agents_variables_and_of_no_others) {
	expect_printed(
		shell("agentrun --audit-log log -e A=canary --locked -e B=code -- true >/dev/null; "
	          "head -1 log | jq -c .env; grep -c canary log"),
		"[\"B=code\"]\n0\n");
}

Test(log, the_fixture_of_version_1_verifies_and_grows) {
	const char *fixture = helper_path("source/test/fixtures/log-1");
	cr_assert_eq(shell("agentrun verify %s --key %s.pub", fixture, fixture).exit, 0);
	const struct run run = shell(
		"cat %s >log; agentrun --audit-log log -- true >/dev/null; agentrun verify log", fixture);
	expect_that(run, run.exit == 0 && number_at(&run, "records") == 4);
}
