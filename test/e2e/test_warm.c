/* Warm sandboxes: each must give what a cold one does. */
#include "base/text/json.h"
#include "harness.h"

#define VIEW \
	"[.status, .exit_code, .signal, .phase, .stdout, .stderr, .denied, .error, " \
	"[.files[] | select(.path | test(\"pyc$\") | not)], .audit.limits, .audit.env, .audit.sha256]"

/* `more` is further members, each with a comma before it. */
static const char *python(const char *code, const char *more) {
	return xasprintf("{\"language\":\"python\",\"code\":%s%s}\n",
	                 json_print(json_text(code), false), more);
}

/* Returns audit.warm of each, in order, once they have been found to equal the cold results. */
static const char *compare(const char *options, const char *warmth, const char *const *requests) {
	const char *input = "";
	size_t count = 0;
	for (; requests[count]; count++)
		input = xasprintf("%s%s", input, requests[count]);
	scratch_file("in", input);
	const struct run run = shell(
		"agentrun batch -j1 %s in >cold && agentrun batch -j1 %s --warm %zu %s in >warm && "
		"cat warm >>\"${AGENTRUN_TEST_RESULTS:-/dev/null}\"; for f in cold warm; do jq -c '" VIEW
		"' $f >$f.view; done; "
		"diff cold.view warm.view >&2 && jq .audit.warm warm | xargs",
		options, options, count, warmth);
	expect_that(run, run.exit == 0);
	return run.printed;
}

/* It needs no runtime, so the guests run it too. */
Test(hosts, a_warm_sandbox_takes_its_requests_caps_files_and_command) {
	const char *const *requests =
		WORDS("{\"argv\":[\"sh\",\"-c\",\"cat a/b -; echo $X; stat -c %u%a a a/b; ls /proc/$$/fd; "
	          "echo >c\"],"
	          "\"files\":{\"a/b\":\"1\"},\"stdin\":\"2\",\"env\":{\"X\":\"3\"}}\n",
	          "{\"language\":\"sh\",\"code\":\"head -c 99999 /dev/zero >a; grep MemT "
	          "/proc/meminfo; ulimit -t; "
	          "cat /sys/fs/cgroup/memory.max; echo "
	          ">/proc/meminfo\",\"disk\":\"8K\",\"memory\":\"64M\",\"cpu_time\":9}\n",
	          "{\"argv\":[\"dd\",\"bs=300M\",\"count=9\",\"if=/dev/zero\",\"of=/dev/"
	          "null\"],\"memory\":\"32M\"}\n",
	          "{\"argv\":[\"sh\",\"-c\",\"sleep 9 & sleep 9 & sleep 9 & sleep 9\"],\"pids\":3}\n",
	          "{\"argv\":[\"no-such-command\"]}\n");
	cr_assert_str_eq(compare("", "", requests), "true true true true true\n");
}

TestSuite(warm, .init = skip_if_emulated);

Test(warm, preloaded_python_behaves_as_cold) {
	const char *const *requests = WORDS(
		python("import pandas, sys, os, __main__\nprint(__name__, __file__, sys.argv, sys.path, "
	           "os.environ, "
	           "list(vars(__main__)), os.listdir('/proc/self/fd'), "
	           "sys.modules.get('sitecustomize'), input())\n"
	           "pandas.DataFrame()['x']",
	           ",\"stdin\":\"hi\""),
		python("def f(:", ""), python("import sys; sys.exit('bye')", ""),
		python("import os; os.abort()", ""), python("raise KeyboardInterrupt", ""),
		python(
			"import atexit, threading, time, pandas\nclass A:\n def __del__(self): print('del')\n"
			"a = A(); a.a = a; f = open('unclosed', 'w'); f.write('x'); pandas.kept = lambda: f\n"
			"atexit.register(print, 'exit'); threading.Timer(.1, print, ['late']).start()",
			""),
		python("def g(): pass\nf = open('unclosed', 'w'); f.write('x')", ""),
		python("from typing import Optional\nclass N:\n def __init__(s): s.f = open('o', 'w')\n"
	           "def g(n: Optional[N]): n.f.write('x')\nn = N(); g(n)",
	           ""),
		python("import json; json.f = open('o', 'w'); json.f.write('x')", ""),
		python("import sys; sys.path.insert(0, 'src'); import secrets; print(secrets.KEY)",
	           ",\"files\":{\"src/secrets.py\":\"KEY = 1\"}"),
		python("import multiprocessing as m\nif __name__ == '__main__':\n"
	           " print(m.get_context('spawn').Pool(1).map(abs, [-1]))",
	           ""),
		python("import json, os, sys; print(json.mine, os.environ, sys.orig_argv)",
	           ",\"files\":{\"json.py\":\"mine = 1\"}"),
		python("print('x' * 999)", ",\"max_output\":100"),
		python("x = b'x' * 2**29\nwhile 1: pass", ",\"memory\":\"256M\""));
	cr_assert_null(strstr(compare("", "--preload python:pandas", requests), "false"));
}

Test(warm, what_the_pool_cannot_serve_runs_cold_and_leaves_it_unused) {
	const char *const *requests =
		WORDS("{\"language\":\"sh\",\"code\":\"echo 1\"}\n",
	          python("print(hash('a'))", ",\"env\":{\"PYTHONHASHSEED\":1}"),
	          python("print(1)", ",\"memory\":\"16M\""), python("print(1)", ",\"net_max\":1"),
	          "{}\n", python("print(1)", ""));
	cr_assert_str_eq(compare("", "--preload python:json", requests),
	                 "false false false false false true\n");
}

Test(warm, each_has_imported_and_has_seeds_and_files_of_its_own) {
	scratch_file(
		"one",
		python(
			"import sys, os; print('decimal' in sys.modules, os.listdir('/tmp')); import random\n"
			"print(random.random()); print(hash('a')); open('/tmp/a', 'w')",
			""));
	expect_printed(shell("cat one one one | agentrun batch -j1 --warm 3 --preload python:random "
	                     "--preload py:decimal >out; "
	                     "jq -j .stdout out | sort | uniq -c | grep -v ' 1 ' | xargs; jq -c "
	                     ".audit.preload out | uniq"),
	               "3 True []\n[\"random\",\"decimal\"]\n");
}

Test(warm, the_clock_and_the_cpu_count_start_when_the_code_arrives) {
	shell("mkdir lib; echo 'import time\nwhile time.process_time() < 1.2: pass' >lib/slow.py");
	scratch_file("in",
	             xasprintf("%s%s", python("import slow", ",\"timeout\":\"1s\",\"cpu_time\":\"1s\""),
	                       python("import time; time.sleep(9)", ",\"timeout\":\"200ms\"")));
	expect_printed(shell("agentrun batch -j1 --ro lib:/mnt/lib -e PYTHONPATH=/mnt/lib --warm 2 "
	                     "--preload python:slow in | "
	                     "jq -c '[.status, .audit.warm, .usage.cpu_ms < 1000]'"),
	               "[\"ok\",true,true]\n[\"timeout\",true,true]\n");
}

/* The first answer shows that both sandboxes are up before the files change. */
Test(warm, files_are_as_they_are_when_the_request_comes) {
	scratch_file("ask", "{\"argv\":[\"sh\",\"-c\",\"cat a /mnt/b; ls -A; echo made >c\"]}\n");
	expect_printed(
		shell("mkdir w; echo 1 >w/a; echo 1 >b; mkfifo to from; "
	          "timeout 60 agentrun batch --warm 3 -w w --apply --ro b:/mnt/b <to >from & exec 3>to "
	          "4<from; "
	          "ask() { cat ask >&3; head -n1 <&4 | jq -j '.stdout, .audit.warm' | xargs; }; ask; "
	          "echo 2 >w/a; echo secret >w/.env; ask; echo 2 >b2; mv b2 b; ask | cut -c-7; exec "
	          "3>&-; wait"),
		"1 1 a true\n2 1 a c true\n2 2 a c\n");
}

Test(warm, a_preload_that_fails_or_prints_stops_the_server) {
	static const char *const cases[][2] = {
		{ "batch --preload python:nope", "No module named 'nope'" },
		{ "mcp --preload python:this", "printed" },
		{ "batch -m 20M --preload python:pandas", "raise --memory" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const struct run run = shell("agentrun %s", cases[i][0]);
		expect_that(run, run.exit == 125 && strstr(run.complained, cases[i][1]));
	}
	const struct run cold = shell("mkdir d; echo '{\"argv\":[\"true\"]}' | agentrun batch --warm 1 "
	                              "--ro d:d | jq .audit.warm");
	expect_printed(cold, "false\n");
	expect_in(cold, cold.complained, "requests run cold: ");
}

Test(warm, none_outlives_its_server) {
	for (int number = 9; number <= 15; number += 6) {
		expect_printed(shell("rm -f to; mkfifo to; : >out; agentrun batch --warm 2 --preload "
		                     "python:json --tenant %s <to >out & "
		                     "exec 3>to; echo '{}' >&3; until [ -s out ]; do sleep .05; done; "
		                     "pgrep -cf '^[^ ]*agentrun .*%s'; kill -%d $!; wait",
		                     marker(), marker(), number),
		               "6\n");
		await_none_marked();
	}
}

Test(warm, serves_mcp_and_logs_the_run_as_warm) {
	scratch_file(
		"in",
		"{\"jsonrpc\":\"2.0\",\"id\":5,\"method\":\"tools/call\",\"params\":{\"name\":\"run_code\","
		"\"arguments\":{\"language\":\"python\",\"code\":\"print(6*7)\"}}}");
	expect_printed(shell("agentrun mcp --preload python:json --audit-log log <in | jq -r "
	                     ".result.content[0].text | sed -n 3p; "
	                     "agentrun verify log >/dev/null && jq -c '(.result // .).audit | [.warm, "
	                     ".request_id]' log"),
	               "42\n[true,\"5\"]\n[true,\"5\"]\n");
}

Test(warm, keeps_its_network_and_its_secrets) {
	enter_world();
	scratch_file(
		"in",
		python(
			"import os, urllib.request as u\n"
			"u.urlopen(u.Request('https://a.test/', headers={'Authorization': os.environ['T']}))",
			""));
	expect_printed(
		shell("T=canary-token agentrun batch --allow-net a.test --secret T@a.test --ca-file %s "
	          "--preload python:ssl in | jq -c '[.status, .audit.warm, .audit.egress[0].host]'",
	          world_root()),
		"[\"ok\",true,\"a.test\"]\n");
	cr_assert(strstr(world_log(), "canary-token"), "%s", world_log());
}
