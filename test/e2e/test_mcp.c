/* agentrun mcp, through the official client and by hand. */
#include <signal.h>

#include "harness.h"

TestSuite(mcp, .init = skip_if_emulated);

static void expect_client_passes(const char *era) {
	if (!*setting("MCP_SDK"))
		cr_skip_test("the MCP SDK is missing; ./dev test installs it");
	const struct run run = shell("timeout 90 node %s %s %s %s && agentrun verify log >/dev/null && "
	                             "jq -r '.result.status // empty' log | sort | xargs",
	                             helper_path("mcp_client.mjs"), setting("MCP_SDK"), era, marker());
	expect_printed(run, "passed\ncancelled ok ok\n");
}

Test(mcp, serves_the_official_client_after_initialize) {
	expect_client_passes("legacy");
}

Test(mcp, serves_the_official_client_with_no_handshake) {
	expect_client_passes("2026-07-28");
}

#define RPC "{\"jsonrpc\":\"2.0\","
#define META "\"params\":{\"_meta\":{\"io.modelcontextprotocol/protocolVersion\":"
#define CALL(id, tool, arguments) \
	RPC "\"id\":" id ",\"method\":\"tools/call\",\"params\":{\"name\":\"" tool \
		"\",\"arguments\":" arguments "}}"

Test(mcp, answers_each_bad_message_with_the_protocols_error_and_goes_on) {
	static const char *const cases[][2] = {
		{ "{", "null -32700" },
		{ "\"\xff\"", "null -32700" },
		{ RPC "\"id\":1,\"id\":2,\"method\":\"ping\"}", "null -32700" },
		{ "[]", "null -32600" },
		{ "{\"id\":1,\"method\":\"ping\"}", "1 -32600" },
		{ RPC "\"id\":null,\"method\":\"ping\"}", "null -32600" },
		{ RPC "\"id\":\"a\",\"method\":\"resources/list\"}", "a -32601" },
		{ RPC "\"id\":1,\"method\":\"tools/call\"}", "1 -32602" },
		{ RPC "\"id\":1,\"method\":\"server/discover\"}", "1 -32602" },
		{ RPC "\"id\":1,\"method\":\"tools/list\"," META "\"2026-07-28\"}}}", "1 -32602" },
		{ RPC "\"id\":1,\"method\":\"tools/list\"," META "\"1999-01-01\"}}}", "1 -32022" },
		{ RPC "\"method\":\"unknown\"}\r\n\n" RPC "\"id\":9007199254740991,\"method\":\"ping\"}",
		  "9007199254740991 null" },
	};
	const char *input = "", *wanted = "null -32600\n";
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		input = xasprintf("%s\n%s", input, cases[i][0]);
		wanted = xasprintf("%s%s\n", wanted, cases[i][1]);
	}
	scratch_file("in", input);
	expect_printed(shell("{ head -c 33554433 /dev/zero | tr '\\0' ' '; cat in; } | agentrun mcp | "
	                     "jq -r '\"\\(.id) \\(.error.code)\"'"),
	               wanted);
}

Test(mcp, arguments_cannot_widen_the_run_or_reach_the_host) {
	static const char *const calls[] = {
		CALL("1", "run_command", "{\"argv\":[\"true\"],\"ro\":[\"/etc\"]}"),
		CALL("2", "run_command", "{\"argv\":[\"env\"],\"env\":[\"HOME\"]}"),
		CALL("3", "run_command", "{\"argv\":[\"true\"],\"files\":{\"../x\":\"\"}}"),
		CALL("4", "run_command", "{\"argv\":[\"true\"],\"files\":{\"out/x\":\"\"}}"),
		CALL("5", "run_command", "{\"argv\":[\"true\\u0000x\"]}"),
		CALL("6", "run_code", "{\"code\":\"\"}"),
		CALL("7", "run_command", "{\"argv\":[\"od\",\"-An\",\"-c\"],\"stdin\":\"a\\u0000\"}"),
	};
	const char *input = "";
	for (size_t i = 0; i < COUNT_OF(calls); i++)
		input = xasprintf("%s%s\n", input, calls[i]);
	scratch_file("in", input);
	const struct run run =
		shell("mkdir ws outside; ln -s $PWD/outside ws/out; agentrun mcp -w ws <in | jq -rs "
	          "'sort_by(.id)[] | "
	          ".result.content[0].text' | grep -oE '^error \\([a-z]+|a +.0'; ls outside");
	expect_printed(run, "error (locked\nerror (locked\nerror (usage\nerror (io\nerror "
	                    "(usage\nerror (usage\na  \\0\n");
}

Test(mcp, more_calls_than_run_at_once_are_all_answered) {
	const struct run run =
		shell("for i in $(seq 40); do echo '%s' | sed s/N/$i/g; done | agentrun mcp | "
	          "jq '(.result.content[0].text | split(\"\\n\")[2]) == \"\\(.id)\"' | uniq -c | xargs",
	          CALL("N", "run_command", "{\"argv\":[\"echo\",\"N\"]}"));
	expect_printed(run, "40 true\n");
}

Test(mcp, its_runs_end_with_it) {
	static const int signals[] = { SIGTERM, SIGKILL };
	const char *input = scratch_file(
		"in", xasprintf(CALL("1", "run_command", "{\"argv\":[\"sleep\",\"%s\"]}"), marker()));
	for (size_t i = 0; i < COUNT_OF(signals); i++) {
		const struct job job =
			job_start(WORDS(helper_path("wrapped/agentrun"), "mcp", "-t", "90"), input);
		await_sleeper();
		kill(job.pid, signals[i]);
		const struct run run = job_finish(job);
		expect_that(run, run.exit == 128 + signals[i] && run.printed_size == 0);
		await_none_marked();
	}
}

Test(mcp, bad_options_end_it_before_it_serves) {
	for (const char *const *options =
	         WORDS("-w missing", "--audit-log missing/log", "--result r", "-t x", "x.py");
	     *options; options++) {
		const struct run run = shell("agentrun mcp %s", *options);
		expect_that(run, run.exit == 125 && run.printed_size == 0 && *run.complained != '\0');
	}
}
