/* --secret and --secret-cmd. */
#include <signal.h>

#include "base/io/file.h"
#include "base/text/text.h"
#include "harness.h"

#define CANARY "canary/Zq7-token-31337"
#define STARS "**********************"

static void set_up(void) {
	enter_world_natively();
	setenv("TOKEN", CANARY "\n", true);
}

TestSuite(broker, .init = set_up);

#define GRANTED "--allow-net", "*.test", "--ca-file", world_root()
#define BROKERED GRANTED, "--secret", "TOKEN@a.test"
#define CURL "curl -sS -H \"Authorization: Bearer $TOKEN\" "

Test(network, the_secret_reaches_its_host_and_not_the_program) {
	enter_world();
	setenv("TOKEN", CANARY, true);
	const struct run run = CLIENT("import os; token = os.environ['TOKEN']; print(token)\n"
	                              "print(ask(dial('a.test', 443, 'a.test'), get('/echo', "
	                              "more=f'Authorization: {token}\\r\\n')))",
	                              BROKERED, "-t", "2m");
	expect_that(run,
	            text_starts_with(run.out, "agentrun_") && strstr(run.out, "Authorization: " STARS));
	expect_in(run, world_log(), "https a.test GET /echo " CANARY "\n");
	expect_not_in(run, run.printed, "Zq7");
	expect_json(run, "audit.network.secrets",
	            "[{\"name\":\"TOKEN\",\"host\":\"a.test\",\"minted\":false}]");
}

Test(broker, a_stand_in_dies_with_its_run) {
	const struct run first = SH("printf $TOKEN", BROKERED);
	const struct run second =
		SH(xasprintf("curl -sS -u u:%s https://a.test; printf $TOKEN", first.out), BROKERED);
	expect_not_in(second, second.out, first.out);
	expect_in(second, world_log(), xasprintf("GET / u:%s\n", first.out));
}

Test(broker, no_copy_of_the_secret_is_in_the_sandbox_or_on_a_command_line) {
	const struct job job = start_agentrun(
		WORDS(BROKERED, "-l", "sh", "-c",
	          xasprintf(CURL
	                    "https://a.test; cat /proc/*/environ /proc/*/cmdline /etc/agentrun/*.* | "
	                    "grep -ac -e Zq[7] -e 'PRIVATE KE[Y]'; exec sleep %s",
	                    marker())),
		NULL);
	const pid_t program = await_sleeper();
	const int64_t init = file_field(AT_FDCWD, xasprintf("/proc/%d/status", program), "PPid:");
	/* Only root can read init's variables. */
	const struct run outside =
		shell("for pid in %d $(pgrep -P %d); do cat /proc/$pid/cmdline; done | grep -ac 'Zq[7]'; "
	          "grep -ac 'Zq[7]' /proc/%d/environ /proc/%d/environ -hs",
	          job.pid, job.pid, job.pid, (int)init);
	kill(program, SIGKILL);
	const struct run run = job_finish(job);
	expect_that(run, text_equal(run.out, "hello\n0\n"));
	expect_printed(outside, geteuid() == 0 ? "0\n1\n0\n" : "0\n1\n");
}

Test(broker, the_key_beside_a_certificate_stays_outside) {
	shell("cat ca.key ca.pem >both.pem");
	const struct run run =
		SH("curl -sS https://a.test; grep -rl 'PRIVATE KEY' /etc/agentrun; true", "--allow-net",
	       "a.test", "--ca-file", xasprintf("%s/both.pem", scratch()));
	expect_ok(run, "hello\n");
}

Test(broker, scrubs_heads_and_bodies_in_every_framing_and_common_encoding) {
	const struct run run =
		SH(CURL "-i https://a.test/echo https://a.test/drip https://a.test/unsized "
	            "https://a.test/forms https://a.test/zipped; "
	            "curl -sS -u me:$TOKEN https://a.test/echo",
	       BROKERED);
	expect_in(run, run.out, "X-Seen: Bearer " STARS "\r\n");
	expect_in(run, run.out, "Accept-Encoding: identity");
	expect_in(run, run.out, "********************HTTP/1.0");
	expect_in(run, run.out, "\r\n\r\nBearer " STARS "canHTTP");
	expect_in(run, run.out, "502 Bad Gateway");
	expect_in(run, run.out, "Basic bWU6***");
	for (const char *const *part = WORDS("Zq7", "LXRva2Vu", "10b2tlb", "tdG9rZW"); *part; part++)
		expect_not_in(run, run.printed, *part);
	expect_egress(run, "+a.test:443 bad_response;");
	expect_in(run, world_log(), "GET /echo me:" CANARY "\n");
}

Test(broker, only_the_secrets_hosts_have_their_tls_ended_or_see_it) {
	const struct run run = SH(
		CURL
		"--location-trusted 'https://a.test/away?https://b.test/second'; "
		"for host in a b; do curl -sv https://$host.test 2>&1 | grep -o 'issuer: CN=[a-z]*'; done",
		BROKERED);
	expect_ok(run, "hello\nissuer: CN=agentrun\nissuer: CN=world\n");
	expect_in(run, world_log(), "b.test GET /second Bearer agentrun_");
	const struct run fronted =
		SH(CURL "-H 'Host: b.test' https://a.test/fronted; " CURL "https://b.test/ended", BROKERED,
	       "--allow-http", "GET b.test/*");
	expect_egress(fronted, "+a.test:443;+b.test:443;-b.test:443 wrong_name;");
	expect_not_in(fronted, world_log(), "fronted");
	expect_in(fronted, world_log(), "b.test GET /ended Bearer agentrun_");
}

Test(broker, an_unread_body_cannot_take_the_next_requests_secret_elsewhere) {
	const struct run run = CLIENT(
		"import os\n"
		"link, start = dial('a.test', 443, 'a.test'), 'GET /other HTTP/1.1\\r\\nHost: "
		"b.test\\r\\nX: '\n"
		"ask(link, get('/', method='POST', more=f'Content-Length: {len(start)}\\r\\n') + start)\n"
		"try: ask(link, get('/', more=f'Authorization: {os.environ[\"TOKEN\"]}\\r\\n'))\n"
		"except OSError: pass",
		BROKERED);
	expect_that(run, strstr(world_log(), "POST") && !strstr(world_log(), "b.test"));
}

Test(broker, a_value_that_the_callers_shell_put_in_the_command_is_refused_unshown) {
	const struct run run =
		shell("agentrun --allow-net a.test --secret TOKEN@a.test -- echo \"x $TOKEN\"");
	expect_in(run, text_at(&run, "error.hint"), "single quotes");
	expect_that(run, !strstr(run.printed, "Zq7") && !strstr(run.complained, "Zq7"));
}

Test(broker, never_sends_a_secret_in_clear_text) {
	const struct run run = SH(CURL "http://a.test/clear; curl -sS a.test", BROKERED);
	expect_in(run, run.out, "TOKEN is never sent in clear text; use https://.\nhello\n");
	expect_egress(run, "+a.test:80;-a.test:80 clear_text;");
	expect_not_in(run, world_log(), "/clear");
}

Test(broker, verifies_the_servers_certificate) {
	const struct run unknown =
		SH(CURL "https://a.test", "--allow-net", "a.test", "--secret", "TOKEN@a.test");
	expect_egress(unknown, "+a.test:443 upstream_tls;");
	expect_in(unknown, unknown.out, "--ca-file");
	const struct run misnamed = SH(CURL "https://c.test", GRANTED, "--secret", "TOKEN@c.test");
	expect_in(misnamed, text_at(&misnamed, "hints.0"), "hostname mismatch");
	expect_not_in(misnamed, world_log(), "https");
	const struct run by_address =
		SH(CURL "https://203.0.113.10 https://localhost", GRANTED, "--allow-net", "203.0.113.10",
	       "--host-port", "443", "--secret", "TOKEN@203.0.113.10", "--secret", "TOKEN@localhost");
	expect_ok(by_address, "hello\nhello\n");
	expect_printed(shell("grep -c 'Zq[7]' log"), "2\n");
}

Test(broker, a_client_that_distrusts_the_gateway_gets_a_hint) {
	const struct run run =
		SH("curl -s --cacert /etc/ssl/certs/ca-certificates.crt https://a.test", BROKERED);
	expect_egress(run, "+a.test:443 client_tls;");
	expect_in(run, text_at(&run, "hints.0"), "SSL_CERT_FILE");
}

Test(broker, streams_and_websockets_arrive_as_they_are_sent) {
	static const char code[] =
		"import http.client, os\n"
		"link = http.client.HTTPSConnection('a.test'); link.request('GET', '/stream')\n"
		"stream = link.getresponse(); print(stream.read(5))\n"
		"ask(dial('a.test', 80), get('/next')); print(stream.read())\n"
		"link = dial('a.test', 443, 'a.test'); file = link.makefile('rb')\n"
		"link.sendall(get('/socket', more='Upgrade: websocket\\r\\nConnection: Upgrade\\r\\n'\n"
		"                 f'Authorization: Bearer {os.environ[\"TOKEN\"]}\\r\\n').encode())\n"
		"while file.readline().strip(): pass\n"
		"frame = lambda: file.read(file.read(2)[1]).decode()\n"
		"print(frame(), frame(), frame())\n"
		"link.sendall(b'\\x81\\x83\\0\\0\\0\\0can'); print(frame())";
	const struct run relayed = CLIENT(code, GRANTED, "-e", "TOKEN=1234567890");
	expect_ok(relayed, "b'first'\nb'second'\nBearer 12345  67890\ncan\n");
	const struct run brokered = CLIENT(code, BROKERED);
	expect_ok(brokered, "b'first'\nb'second'\nBearer *****  *****************\ncan\n");
}

Test(broker, mints_on_first_use_once_for_each_host) {
	const char *command =
		xasprintf("TOKEN@*.w.test=echo $AGENTRUN_HOST >>%s/minted; echo noise >&2; "
	              "echo \"$AGENTRUN_TENANT+$AGENTRUN_REQUEST_ID+$AGENTRUN_HOST\"",
	              scratch());
	const struct run unused = SH("curl -sS https://x.w.test", GRANTED, "--secret-cmd", command);
	expect_that(unused, text_equal(unused.out, "hello\n") && shell("test -e minted").exit != 0);
	const struct run run =
		SH(CURL "-Z --no-progress-meter https://x.w.test https://x.w.test https://x.w.test; " CURL
	            "https://y.w.test/echo",
	       GRANTED, "--secret-cmd", command, "--tenant", "t$(id)", "--request-id", "r1");
	expect_printed(shell("cat minted; grep -c 'x.w.test GET / Bearer t$(id)+r1+x.w.test' log"),
	               "x.w.test\ny.w.test\n3\n");
	expect_not_in(run, run.printed, "r1+y");
	expect_that(run, *run.complained == '\0');
}

Test(broker, a_mint_that_fails_fails_the_request_and_says_so) {
	static const char *const cases[][2] = {
		{ "T@a.test=echo Yw8-partial; exit 3", "T exited with 3" },
		{ "T@a.test=true", "is empty" },
		{ "T@a.test=printf 'Yw8a\\r\\nX-Injected: 1'", "several lines" },
		{ "T@a.test=yes | head -c 1M", "more than 16K" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const struct run run = SH("curl -s -u $T: -w '%{http_code}' https://a.test", GRANTED,
		                          "--secret-cmd", cases[i][0]);
		expect_that(run, strstr(run.out, cases[i][1]) && text_ends_with(run.out, "502"));
		expect_egress(run, "+a.test:443 secret_command;");
		expect_in(run, text_at(&run, "hints.0"), cases[i][1]);
		expect_not_in(run, run.printed, "Yw8");
	}
	cr_assert_null(strstr(world_log(), "https"));
}
