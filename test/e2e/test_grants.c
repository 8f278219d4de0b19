/* Who can be reached, and what is recorded. Every address here is one of world.py's. */
#include "base/text/text.h"
#include "harness.h"

TestSuite(grants, .init = enter_world_natively);

/* The suite `network` runs on every kernel, so it has what depends on one. */
Test(network, with_no_grant_attempts_fail_at_once_and_are_recorded) {
	enter_world();
	const struct run run =
		CLIENT("attempt('A.test.', 80); attempt('a.test', 80)\n"
	           "own = socket.create_server(('', 7))\n"
	           "attempt('203.0.113.10', 7)\n"
	           "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('203.0.113.10', 7))\n"
	           "socket.getfqdn('127.0.0.9')",
	           "-t", "2m");
	expect_ok(run, "no name\nno name\nrefused\n");
	expect_egress(run, "-a.test:null not_granted;-203.0.113.10:7 not_granted;-203.0.113.10:7 udp;");
	expect_json(run, "denied.0", "{\"kind\":\"network\",\"what\":\"a.test\",\"count\":2}");
	expect_in(run, text_at(&run, "hints.0"), "add --allow-net a.test ");
	expect_in(run, text_at(&run, "hints.1"), "add --allow-net 203.0.113.10:7.");
	expect_json(run, "audit.enforced.network", "\"namespace\"");
	cr_assert_str_empty(world_log());
}

Test(network, a_grant_opens_that_name_and_port_and_nothing_else) {
	enter_world();
	const struct run run = CLIENT(
		"attempt('A.TEST.', 7); attempt('a.test', 25); attempt('b.test', 7)\n"
		"attempt('203.0.113.10', 7); attempt('2001:db8::10', 7); attempt('2001:db8::10', 9)\n"
		"attempt('six.test', 7); attempt('localhost', 8080, get('/').encode())\n"
		"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('a.test', 7))",
		"--allow-net", "a.Test.:7", "--allow-net", "six.test:7", "--host-port", "8080", "-t", "2m");
	expect_ok(run, "ping\nrefused\nno name\nrefused\nrefused\nrefused\nping\nHTTP/1.1 200 OK\n");
	for (const char *const *part = WORDS(
			 "+a.test:7;+six.test:7;+localhost:8080;", "-a.test:25 not_granted;",
			 "-b.test:null not_granted;", "-203.0.113.10:7 not_granted;",
			 "-2001:db8::10:7 not_granted;", "-2001:db8::10:9 not_granted;", "-a.test:7 udp;");
	     *part; part++)
		expect_in(run, egress(&run), *part);
	expect_that(run, cJSON_GetArraySize(member(&run, "denied")) == 6);
	expect_in(run, json_at(&run, "denied"), "\"[2001:db8::10]:9\"");
	expect_in(run, json_at(&run, "audit.egress.0"),
	          "\"count\":1,\"bytes_sent\":4,\"bytes_received\":4");
	expect_json(run, "omitted", "{}");
	expect_json(run, "audit.enforced.network", "\"gateway\"");
	for (const char *const *part = WORDS("b.test", "udp", " 25\n", " 9\n", "corp"); *part; part++)
		expect_not_in(run, world_log(), *part);
}

Test(network, a_call_as_the_very_first_act_succeeds) {
	const int runs = *setting("EMULATED") ? 4 : 50;
	enter_world();
	const struct run run = shell(
		"for i in $(seq %d); do for host in a.test 2001:db8::10; do agentrun -f raw -n "
		"--allow-net a.test:25 --allow-net '[2001:db8::/64]:25' -- bash -c \"read -r line "
		"</dev/tcp/$host/25 && echo \\$line && "
		"awk '/^TcpExt/ { for (i = 1; i <= NF; i++) if (\\$i ~ /TCPSynRetrans/) n = i } "
		"/^TcpExt: [0-9]/ { print \\$n }' /proc/net/netstat\"; done; done | sort | uniq -c | xargs",
		runs);
	/* The other figure is of SYNs sent again, which emulation can cause by being slow. */
	expect_in(run, run.printed, xasprintf("%d 220 hello\n", 2 * runs));
	expect_that(run, *setting("EMULATED") || text_starts_with(run.printed, "100 0 "));
}

Test(grants, a_wildcard_covers_what_is_beneath_its_name) {
	const struct run run =
		CLIENT("for name in 'x.a.test', 'y.x.a.test', 'xa.test', 'a.test': attempt(name, 7)",
	           "--allow-net", "*.a.test:7");
	expect_ok(run, "ping\nping\nno name\nno name\n");
}

Test(grants, no_port_means_80_and_443) {
	const struct run run = SH("curl -sS a.test https://a.test; curl -s a.test:8080; echo $?",
	                          "--allow-net", "a.test", "--ca-file", world_root());
	expect_ok(run, "hello\nhello\n7\n");
	expect_egress(run, "+a.test:80;+a.test:443;-a.test:8080 not_granted;");
}

Test(grants, a_look_up_carries_nothing_out) {
	const struct run run =
		CLIENT("socket.gethostbyname('only-looked-up.w.test'); attempt('stolen.b.test', 7)\n"
	           "query = bytes([0, 1, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0]) + "
	           "b'\\x06st\\x1b\\'en\\x04test\\0\\0\\x10\\0\\1'\n"
	           "udp = socket.socket(type=socket.SOCK_DGRAM)\n"
	           "for server in '203.0.113.10', '198.18.0.1': udp.sendto(query, (server, 53))\n"
	           "print(udp.recv(99)[3] & 15); attempt('missing.test', 7)",
	           "--allow-net", "*.w.test", "--allow-net", "missing.test:7");
	expect_ok(run, "no name\n3\nrefused\n");
	expect_in(run, egress(&run), "-st\\027'en.test:null not_granted;");
	expect_in(run, egress(&run), "+missing.test:7 unresolved;");
	expect_not_in(run, json_at(&run, "hints"), "'en");
	cr_assert_str_eq(shell("cut -d' ' -f3 log | sort -u").printed, "missing.test\n");
}

Test(grants, private_answers_need_a_pin_or_a_grant_by_address) {
	static const char code[] =
		"for name in 'private', 'loop', 'link', 'mapped': attempt(name + '.test', 7)";
	const struct run refused = CLIENT(code, "--allow-net", "*.test:7");
	expect_ok(refused, "refused\nrefused\nrefused\nrefused\n");
	expect_egress(refused, "-private.test:7 private_address;-loop.test:7 private_address;"
	                       "-link.test:7 private_address;-mapped.test:7 private_address;");
	expect_in(refused, text_at(&refused, "hints.0"), "(10.1.1.1)");
	expect_not_in(refused, world_log(), "tcp");
	const struct run vouched = CLIENT(code, "--allow-net", "*.test:7", "--allow-net",
	                                  "10.0.0.0/8:7", "--resolve", "loop.test=127.0.0.1");
	expect_ok(vouched, "ping\nping\nrefused\nrefused\n");
	const struct run pinned_only = CLIENT("attempt('b.test', 7)", "--allow-net", "a.test:7",
	                                      "--resolve", "b.test=203.0.113.10");
	expect_ok(pinned_only, "no name\n");
}

Test(grants, the_address_that_was_checked_is_the_one_dialled) {
	const struct run run =
		CLIENT("for name in 'rebind', 'rebind', 'mixed': attempt(name + '.test', 7)", "--allow-net",
	           "*.test:7");
	expect_ok(run, "ping\nping\nping\n");
	expect_printed(shell("grep -c 'dns A rebind' log; grep tcp log | uniq"),
	               "1\ntcp 203.0.113.10 7\n");
}

Test(grants, the_tls_name_must_be_the_granted_one) {
	const struct run run =
		CLIENT("print(ask(dial('a.test', 443, 'A.test'), get('/')))\n"
	           "try: dial('a.test', 443, 'b.test')\n"
	           "except OSError: print('refused')\n"
	           "try: ssl._create_unverified_context().wrap_socket(dial('a.test', 443))\n"
	           "except OSError: print('refused')",
	           "--allow-net", "a.test", "--ca-file", world_root());
	expect_ok(run, "(200, 'hello\\n')\nrefused\nrefused\n");
	expect_egress(run, "+a.test:443;-b.test:443 wrong_name;-a.test:443 bad_request;");
}

Test(grants, the_host_field_must_be_the_granted_name_in_every_request) {
	const struct run run =
		CLIENT("import time\n"
	           "kept = dial('a.test', 80)\n"
	           "print(ask(kept, get('/', 'A.test.:80'))[0], ask(kept, get('/', 'b.test'))[0])\n"
	           "for host in 'a.test', 'b.test':\n"
	           "    slow, request = dial('a.test', 8080), get('/slow', host)\n"
	           "    for byte in request[:-1]: slow.send(byte.encode()); time.sleep(.002)\n"
	           "    print(ask(slow, request[-1])[0])\n"
	           "print(ask(dial('a.test', 80), get('http://b.test/'))[0])\n"
	           "kept = dial('a.test', 80)\n"
	           "ask(kept, get('/', more='Upgrade: websocket\\r\\nConnection: upgrade\\r\\n'))\n"
	           "print(ask(kept, get('/', 'b.test'))[0])",
	           "--allow-net", "a.test", "--allow-net", "a.test:8080");
	expect_ok(run, "200 403\n200\n403\n400\n403\n");
	expect_not_in(run, world_log(), "b.test");
}

Test(grants, a_redirect_to_another_host_fails_and_names_it) {
	const struct run run = SH("curl -sL 'a.test/away?http://b.test/'", "--allow-net", "a.test");
	expect_json(run, "exit_code", "6");
	expect_json(run, "denied.0.what", "\"b.test\"");
}

Test(grants, a_host_port_is_reached_only_when_granted) {
	static const char script[] = "curl -s localhost:8080 127.0.0.1:8080";
	const struct run refused = SH(script, "--host-port", "80");
	expect_json(refused, "exit_code", "7");
	cr_assert_str_empty(world_log());
	const struct run granted = SH(script, "--host-port", "8080");
	expect_ok(granted, "hello\nhello\n");
	expect_egress(granted, "+localhost:8080;");
}

Test(grants, the_program_keeps_its_own_ports_and_nothing_comes_in) {
	const struct run run =
		shell("{ timeout 60 sh -c 'until grep -q tally log; do sleep .05; done'; "
	          "curl -s 127.0.0.1:4000 203.0.113.10:4000; echo $?; } | "
	          "agentrun --allow-net a.test:9 --allow-net a.test:4000 -l python -c \"import socket\n"
	          "server = socket.create_server(('', 4000))\n"
	          "socket.create_connection(('localhost', 4000)); server.accept(); "
	          "server.setblocking(False)\n"
	          "socket.create_connection(('a.test', 9)).close(); print(input())\n"
	          "try: server.accept()\nexcept BlockingIOError: print('nobody')\"");
	expect_ok(run, "7\nnobody\n");
}

Test(grants, the_callers_proxy_is_used_but_for_its_exceptions) {
	setenv("HTTPS_PROXY", "http://me:p%40ss@loop.test:3128/", true);
	setenv("NO_PROXY", "example.test, .w.test", true);
	const struct run run = CLIENT(
		"print(dial('missing.test', 25).recv(99)); attempt('b.test', 7); attempt('x.w.test', 7)\n"
		"print(ask(dial('a.test', 443, 'a.test'), get('/'))[0])",
		"--allow-net", "missing.test:25", "--allow-net", "*.test:7", "--allow-http", "GET a.test/*",
		"--ca-file", world_root());
	expect_ok(run, "b'220 hello\\n'\nrefused\nping\n200\n");
	expect_egress(run, "+missing.test:25;+b.test:7 proxy;+x.w.test:7;+a.test:443;");
	expect_in(run, text_at(&run, "hints.0"), "407");
	expect_in(run, world_log(), "Host: missing.test:25 Proxy-Authorization: Basic bWU6cEBzcw==\n");
	expect_in(run, world_log(), "CONNECT a.test:443");
	expect_not_in(run, world_log(), "CONNECT x.w.test");
	expect_not_in(run, run.printed, "p%40ss");
}

static const char packages[] =
	"mkdir -p www/simple/demo demo demo-1.dist-info package && echo 'X = 42' >demo/__init__.py && "
	"printf 'Metadata-Version: 2.1\\nName: demo\\nVersion: 1\\n' >demo-1.dist-info/METADATA && "
	"printf 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n' >demo-1.dist-info/WHEEL && "
	": >demo-1.dist-info/RECORD && "
	"python3 -m zipfile -c www/simple/demo/demo-1-py3-none-any.whl demo demo-1.dist-info && "
	"echo '{\"name\":\"demo\",\"version\":\"1.0.0\"}' >package/package.json && "
	"echo 'console.log(43)' >package/index.js && tar czf www/demo.tgz package && "
	"echo "
	"'{\"name\":\"demo\",\"dist-tags\":{\"latest\":\"1.0.0\"},\"versions\":{\"1.0.0\":{\"name\":"
	"\"demo\",\"version\":\"1.0.0\",\"dist\":{\"tarball\":\"https://a.test/demo.tgz\"}}}}' "
	">www/demo && "
	"git init -q repo && echo 44 >repo/f && git -C repo add f && "
	"git -C repo -c user.name=t -c user.email=t@a.test commit -qm m && "
	"git clone -q --bare repo www/r.git && git -C www/r.git update-server-info";

static const char clients[] =
	"set -e; exec 2>&1\n"
	"python3 -m pip install -q --disable-pip-version-check -t lib -i "
	"https://u:$TOKEN@a.test/simple demo\n"
	"PYTHONPATH=lib python3 -c 'import demo; print(demo.X)'\n"
	"npm install --silent --no-audit --no-update-notifier --registry https://a.test/ "
	"--//a.test/:_authToken=$TOKEN demo; node -e 'require(\"demo\")'\n"
	"git -c \"http.extraHeader=Authorization: token $TOKEN\" clone -q https://a.test/r.git; cat "
	"r/f\n"
	"node -e 'fetch(\"https://a.test/node\", {headers: {authorization: process.env.TOKEN}})"
	".then(r => r.text()).then(t => console.log(t.trim()))'\n"
	"python3 -c 'import os, requests; print(requests.get(\"https://a.test/requests\", "
	"auth=(\"u\", os.environ[\"TOKEN\"])).status_code)'\n"
	"echo 'import java.net.http.*; class M { public static void main(String[] a) throws Exception {"
	"System.out.print(HttpClient.newHttpClient().send(HttpRequest.newBuilder(java.net.URI.create("
	"\"https://a.test/java\")).header(\"Authorization\", System.getenv(\"TOKEN\")).build(), "
	"HttpResponse.BodyHandlers.ofString()).body()); } }' >M.java; java M.java 2>/dev/null";

static struct run run_clients(const char *option, const char *value) {
	cr_assert_eq(shell("%s", packages).exit, 0);
	const struct run run =
		SH(clients, "--allow-net", "a.test", "--ca-file", world_root(), option, value, "-t", "5m");
	expect_ok(run, "42\n43\n44\nhello\n200\nhello\n");
	expect_egress(run, "+a.test:443;");
	return run;
}

Test(grants, pip_npm_git_node_and_java_need_no_proxy_setting) {
	run_clients("-e", "TOKEN=none");
}

Test(grants, the_same_clients_trust_the_broker) {
	setenv("TOKEN", "canary-token", true);
	const struct run run = run_clients("--secret", "TOKEN@a.test");
	for (const char *const *part = WORDS(
			 "/demo.tgz Bearer canary-token", "/HEAD token canary-token", ".whl u:canary-token",
			 "/node canary-token", "/requests u:canary-token", "/java canary-token");
	     *part; part++)
		expect_in(run, world_log(), *part);
	expect_not_in(run, world_log(), "agentrun_");
}
