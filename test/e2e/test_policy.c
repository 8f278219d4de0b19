/* Policy files, `agentrun policy`, and the lock. */
#include "base/text/text.h"
#include "harness.h"

TestSuite(policy, .init = skip_if_emulated);
TestSuite(lock, .init = skip_if_emulated);

Test(policy, extends_others_and_starts_its_paths_at_its_own_folder) {
	scratch_file("team/data/in.txt", "data\n");
	scratch_file("team/base/base.json",
	             "{\"extends\": \"strict\", \"in\": \"../data/in.txt\", \"pids\": 9,"
	             "\"env\": {\"A\": 1}, \"cpu_time\": 5, \"strict\": true}");
	scratch_file("team/p.json", "{\"extends\": \"base/base.json\", \"memory\": \"512 mb\", "
	                            "\"env\": [\"B=2\"], \"cpu_time\": null,"
	                            "\"strict\": false, \"languages\": {\"awk\": {\"extensions\": "
	                            "[\"awk\"], \"file\": \"m.awk\","
	                            "\"run\": [\"awk\", \"-f\", \"{file}\", \"in.txt\"]}}}");
	scratch_file("x.awk", "{ print $0, ENVIRON[\"A\"] ENVIRON[\"B\"] ENVIRON[\"C\"] }");
	const struct run run = shell("agentrun --pids 11 -p team/p.json -e C=3 x.awk");
	expect_ok(run, "data 123\n");
	expect_in(run, json_at(&run, "audit.limits"),
	          "\"timeout_ms\":10000,\"cpu_time_ms\":null,\"cpus\":1,\"memory_bytes\":536870912,"
	          "\"pids\":11");
	expect_json(run, "audit.policy.name", "\"team/p.json\"");
}

Test(policy, none_is_picked_up_from_a_folder) {
	scratch_file("default", "{\"pids\": 3}");
	scratch_file("team", "{}");
	const struct run run = shell("agentrun -p default -- true"),
					 named = shell("agentrun -p team -- true");
	expect_json(run, "audit.limits.pids", "256");
	expect_in(named, text_at(&named, "error.hint"), "./team");
}

Test(policy, its_printed_form_gives_the_same_run_from_elsewhere) {
	scratch_file("ws/f", "");
	scratch_file("p.json",
	             "{\"workspace\": \"ws\", \"syscalls\": {\"deny\": [\"mkdir\", \"mkdirat\"]}}");
	setenv("PASSED", "canary-value", true);
	const char *options =
		"-p p.json -m 1.5G --cpus 1 -e PASSED --ro p.json:/mnt/p --hide f --allow-net a.test -n";
	const char *rest = "-l sh -c 'mkdir d 2>&1; echo $PASSED; ls . /mnt' | jq -c 'del(.id, .usage, "
					   ".audit.policy, .audit.started_at)'";
	const struct run direct = shell("agentrun %s %s", options, rest);
	const struct run again =
		shell("mkdir away; agentrun policy %s >away/all.json; cd away; ! grep canary all.json && "
	          "agentrun policy -p all.json | cmp - all.json && agentrun -p all.json %s",
	          options, rest);
	expect_in(direct, direct.printed, "Operation not permitted\\ncanary-value");
	expect_printed(again, direct.printed);
}

Test(policy, a_denied_call_is_refused_where_the_supervisor_would_help_with_it) {
	static const char code[] =
		"import os\n"
		"for act in (lambda: os.rename('d', 'e'), lambda: os.memfd_create('m'),\n"
		"            lambda: os.sched_setaffinity(0, os.sched_getaffinity(0))):\n"
		"    try: act(); print('done')\n"
		"    except PermissionError: print('denied')";
	scratch_file("ws/d/f", "");
	const char *path = scratch_file(
		"p.json", "{\"syscalls\": {\"deny\": [\"rename\", \"renameat\", \"renameat2\", "
				  "\"memfd_create\", \"sched_setaffinity\"]}}");
	const char *workspace = xasprintf("%s/ws", scratch());
	const struct run control = PYTHON(code, "-w", workspace, "--workspace-mode", "overlay");
	const struct run denied =
		PYTHON(code, "-w", workspace, "--workspace-mode", "overlay", "-p", path);
	expect_ok(control, "done\ndone\ndone\n");
	expect_ok(denied, "denied\ndenied\ndenied\n");
	expect_in(denied, text_at(&denied, "hints.0"), "syscalls.deny");
}

Test(policy, a_file_can_allow_what_the_default_refuses) {
	static const char code[] =
		"import ctypes; print(ctypes.CDLL(None).process_vm_readv(1, 0, 0, 0, 0, 0))";
	const struct run refused = PYTHON(code);
	const struct run allowed = PYTHON(
		code, "-p", scratch_file("p.json", "{\"syscalls\": {\"allow\": [\"process_vm_readv\"]}}"));
	expect_ok(refused, "-1\n");
	expect_ok(allowed, "0\n");
}

Test(policy, all_that_init_does_not_need_can_be_withheld) {
	const struct run run = shell(
		"agentrun policy | jq '.syscalls.deny = [\"kill\"] | .syscalls.allow -= [\"kill\"]' "
		">p.json; "
		"needed=$(agentrun -p p.json -- true | jq -r '.error.hint | split(\": \")[1]'); "
		"agentrun policy | jq --arg n \"$needed\" '.syscalls.allow = ($n | split(\" \"))' >p.json; "
		"echo 'void _start(void) { __builtin_trap(); }' | cc -static -nostdlib -xc - -o trap; "
		"agentrun -p p.json --in trap -- ./trap");
	expect_status(run, "signaled");
	expect_json(run, "denied", "[]");
}

Test(policy, strict_still_runs_ordinary_programs) {
	static const char *const programs[][2] = {
		{ "python", "import multiprocessing as m; print(m.Pool().map(abs, [-1])[0])" },
		{ "node", "console.log(1)" },
		{ "bash", "echo 1 | cat" },
		{ "c", "int puts(const char *); int main(void) { puts(\"1\"); }" },
	};
	for (size_t i = 0; i < COUNT_OF(programs); i++) {
		const struct run run =
			AGENTRUN("-p", "strict", "-t", "2m", "-l", programs[i][0], "-c", programs[i][1]);
		expect_ok(run, "1\n");
		expect_json(run, "denied", "[]");
	}
	const struct run refused = AGENTRUN("-p", "strict", "--", "ipcmk", "-Q");
	expect_json(refused, "denied.0.what", "\"msgget\"");
}

Test(policy, the_fixture_of_version_1_loads_and_all_meet_the_schema) {
	const struct run run =
		shell("agentrun policy --schema >schema; cp %s/*.json %s .; agentrun policy -p "
	          "policy-1.json >all.json; "
	          "echo '{\"memroy\": 1}' >bad; for f in *.json bad; do python3 -c 'import json, "
	          "jsonschema, sys; "
	          "jsonschema.validate(*(json.load(open(f)) for f in sys.argv[1:]))' $f schema "
	          "2>/dev/null || echo $f; done; "
	          "agentrun -p policy-1.json -f raw -l greet -c 'echo $A'",
	          helper_path("source/policies"), helper_path("source/test/fixtures/policy-1.json"));
	expect_printed(run, "bad\n1\n");
}

static void expect_locked(const char *words) {
	const struct run run = shell("agentrun -p team.json --locked %s", words);
	expect_that(run, run.exit == 125 && text_equal(text_at(&run, "error.code"), "locked"));
	expect_not_in(run, run.printed, "canary");
}

Test(lock, lets_an_agent_narrow_the_run_and_nothing_else) {
	scratch_file("ws/ok.sh", "echo $A $1");
	scratch_file("ws/.env", "echo canary");
	scratch_file("outside.sh", "echo canary");
	scratch_file("team.json", "{\"workspace\": \"ws\", \"timeout\": 20, \"tenant\": \"t\"}");
	shell("ln -s ../outside.sh ws/out.sh; ln -s .env ws/env.sh; ln -s ok.sh ws/in.sh; mkfifo "
	      "ws/fifo.sh");
	setenv("SECRET", "canary", true);
	const struct run run =
		shell("agentrun -p team.json --locked -t 1 -t 20 -e A=a --request-id r ws/in.sh -p");
	expect_ok(run, "a -p\n");
	expect_json(run, "audit.locked", "true");
	for (const char *const *words =
	         WORDS("-t 21 -- true", "-p build -- true", "-p outside.sh -- true", "-e SECRET -- env",
	               "--tenant u -- true", "--result r -- true", "outside.sh", "ws/../outside.sh",
	               "ws/out.sh", "-l sh ws/.env", "ws/env.sh", "ws/fifo.sh", "/missing/x.sh",
	               "-l sh /proc/self/environ");
	     *words; words++)
		expect_locked(*words);
	cr_assert_neq(shell("test -e r").exit, 0);
}

Test(lock, keeps_the_command_from_choosing_a_toolchain) {
	scratch_file("kit/bin/mine", "#!/bin/sh\necho ran");
	static const char script[] = "chmod +x kit/bin/mine; PATH=$PWD/kit/bin:$PATH agentrun %s";
	const struct run unlocked = shell(script, "-- mine"),
					 given = shell(script, "--tool mine --locked -- mine");
	expect_ok(unlocked, "ran\n");
	expect_ok(given, "ran\n");
	for (const char *const *words =
	         WORDS("--locked -- mine", "--locked -- $PWD/kit/bin/mine", "--locked -l sh -c mine");
	     *words; words++) {
		const struct run run = shell(script, *words);
		expect_that(run, run.exit == 127);
		expect_json(run, "audit.mounts", "[]");
		expect_json(run, "hints", "[]");
	}
}

Test(lock, the_policy_log_and_key_are_held_against_trust_and_the_key_is_unseen) {
	scratch_file("ws/conf/base.json", "{}");
	scratch_file(
		"ws/team.json",
		"{\"extends\": \"link/base.json\", \"workspace\": \".\", \"apply\": true, \"trust\": \"*\","
		"\"audit_log\": \"log\", \"audit_key\": \"key\", \"save\": \"../saved\"}");
	const struct run run = shell(
		"cd ws; ln -s conf link; agentrun keygen key >/dev/null; cksum team.json conf/* key* "
		">../before; "
		"agentrun -p team.json --locked -l sh -c 'ls; rm link; mkdir link; "
		"for f in team.json TEAM.json conf/base.json key key.pub log free; do echo x >$f; done'");
	expect_ok(run, "conf\nkey.pub\nlink\nteam.json\n");
	expect_files(
		run,
		"added file TEAM.json (protected);modified file conf/base.json (protected);added file free;"
		"added file key (protected);modified file key.pub (protected);modified directory link "
		"(protected);"
		"added file log (protected);modified file team.json (protected);");
	expect_printed(shell("cd ws; agentrun apply --trust '*' ../saved . >/dev/null; cksum team.json "
	                     "conf/* key* | cmp - ../before && "
	                     "test -L link && agentrun verify log >/dev/null && cat free"),
	               "x\n");
	const struct run out = shell("agentrun -p ws/conf/base.json --out ws/conf -- touch base.json");
	expect_files(out, "added file base.json (protected);");
	for (const char *const *words =
	         WORDS("--ro ws", "--in ws/key", "--result ws/key", "--save ws/log");
	     *words; words++) {
		const struct run refused =
			shell("agentrun --audit-log ws/log --audit-key ws/key %s -- true", *words);
		expect_json(refused, "error.code", "\"usage\"");
	}
	cr_assert_eq(shell("agentrun verify ws/log && grep -q PRIVATE ws/key").exit, 0);
}

Test(lock, a_word_that_only_starts_like_it_opens_nothing) {
	scratch_file("victim", "mine");
	expect_printed(shell("for word in --lockedx --locked=1; do agentrun $word --result victim -- "
	                     "true >/dev/null; "
	                     "printf '%%s ' $?; done; cat victim"),
	               "125 125 mine");
}

Test(lock, no_run_can_redirect_a_path_that_the_next_one_is_given) {
	scratch_file("ws/input", "in\n");
	scratch_file("ws/data/f", "");
	scratch_file(
		"ws/p.json",
		"{\"workspace\": \".\", \"apply\": true, \"stdin\": \"input\", \"ro\": \"data:/mnt/d\"}");
	const struct run run = shell("agentrun -p ws/p.json --locked -l sh -c 'ln -sf secret input; rm "
	                             "-r data; ln -s . data; ln -s . free'");
	expect_printed(shell("cd ws; find . -type l; cat input"), "./free\nin\n");
	expect_in(run, summary(&run), "symlink input (protected)");
	const struct run edited = shell("agentrun -p ws/p.json --locked -n -l sh -c 'echo new >input'");
	expect_files(edited, "modified file input;");
	const struct run key =
		shell("agentrun keygen k >/dev/null; agentrun --audit-log l --audit-key k -- cat <k");
	expect_in(key, text_at(&key, "error.message"), "could read the audit key");
}

Test(lock, keeps_the_mint_command_and_its_tenant_from_the_agent) {
	static const char *const cases[][3] = {
		{ "--secret-cmd T@a.test=ws/mint", "", "125" },
		{ "-p ws/p.json", "", "125" },
		{ "--secret-cmd 'T@a.test=cd / && ./mint'", "--tenant admin", "125" },
		{ "--secret-cmd 'T@a.test=cd / && ./mint'", "", "0" },
	};
	scratch_file("ws/p.json", "{\"secret_cmd\": \"T@a.test=./mint\"}");
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const struct run run =
			shell("agentrun -w ws --apply --allow-net a.test %s --locked %s -- true", cases[i][0],
		          cases[i][1]);
		expect_that(run, text_equal(xasprintf("%d", run.exit), cases[i][2]));
		expect_that(run, run.exit == 0 || text_equal(text_at(&run, "error.code"), "locked"));
	}
}

Test(policy, a_redefined_language_and_an_input_mean_the_same_when_printed) {
	scratch_file("d/f", "");
	scratch_file("p.json", "{\"in\": \"d\", \"languages\": {\"python\": {\"file\": \"m\", \"run\": "
	                       "[\"find\", \"-name\", \"f\"]}}}");
	expect_printed(shell("agentrun policy -p p.json >all.json; cd d; for p in p all; do agentrun "
	                     "-p ../$p.json -f raw -l py -c x; done"),
	               "./d/f\n./d/f\n");
}

Test(policy, showing_a_file_twice_is_harmless_and_one_of_the_sandboxs_own_is_refused) {
	scratch_file("twice.json", "{\"base\": {\"show\": [\"/etc/ld.so.cache\"]}}");
	const struct run twice = shell("agentrun -p twice.json -- test -s /etc/ld.so.cache");
	expect_ok(twice, "");
	scratch_file("own.json", "{\"base\": {\"show\": [\"/etc/passwd\"]}}");
	const struct run own = shell("agentrun -p own.json -- true");
	expect_in(own, text_at(&own, "error.hint"), "base.show");
}
