/* --allow-http, and the gateway's reading of HTTP. */
#include "harness.h"

TestSuite(http, .init = enter_world_natively);

#define NARROWED(code) \
	CLIENT(code, "--allow-http", "get,HEAD a.test/ok/*", "--allow-http", "POST a.test/upload", \
	       "--allow-http", "POST a.test/unread", "--ca-file", world_root())

Test(http, every_request_of_a_connection_is_judged) {
	const struct run run = NARROWED(
		"for link in dial('a.test', 80), dial('a.test', 443, 'a.test'):\n"
		"    print(ask(link, get('/ok/1?q=/../x')), ask(link, get('/ok/', method='HEAD')),\n"
		"          ask(link, get('/upload', more='Content-Length: 3\\r\\n', method='POST') + "
		"'abc'),\n"
		"          ask(link, get('/ok/2'))[0], ask(link, get('/ok/1', method='DELETE'))[0])\n"
		"link = dial('a.test', 80); link.sendall((get('/ok/3') + get('/admin')).encode())\n"
		"print([line for line in rest(link).split(b'\\n') if line.startswith(b'HTTP')])");
	expect_ok(run, "(200, 'hello\\n') (200, '') (200, '3') 200 403\n"
	               "(200, 'hello\\n') (200, '') (200, '3') 200 403\n"
	               "[b'HTTP/1.1 200 OK\\r', b'HTTP/1.1 403 Forbidden\\r']\n");
	expect_egress(run, "+a.test:80;+a.test:443;-a.test:80 http_rule;-a.test:443 http_rule;"
	                   "-a.test:80 http_rule;");
	expect_in(run, text_at(&run, "hints.0"), "add --allow-http 'DELETE a.test:80/ok/1'");
	expect_not_in(run, world_log(), "DELETE");
	expect_not_in(run, world_log(), "admin");
}

Test(http, a_path_is_judged_and_sent_in_its_normal_form) {
	const struct run run =
		NARROWED("for path in ('/ok/../admin', '/ok/%2e%2E/admin', '/okay', '/upload', "
	             "'/ok/..%2fadmin', '/ok/..;/admin',\n"
	             "             '/ok/%252e%252e/admin', '/ok/..\\\\admin', '//x/../%6fk/./a%2fb'):\n"
	             "    print(ask(dial('a.test', 80), get(path))[0], end=' ')");
	expect_ok(run, "403 403 403 403 400 400 400 400 200 ");
	expect_printed(shell("grep -v dns log"), "tcp 203.0.113.10 80\nhttp a.test GET /ok/a%2Fb -\n");
}

Test(http, ambiguous_framing_and_other_protocols_never_reach_the_server) {
	const struct run run = NARROWED(
		"length, chunked = 'Content-Length: 5\\r\\n', 'Transfer-Encoding: chunked\\r\\n'\n"
		"print({ask(dial('a.test', 80), get('/upload', more=more, method='POST') + "
		"'0\\r\\n\\r\\n')[0] for more in (\n"
		"    length + chunked, chunked + length, length + length, chunked + chunked, "
		"'Content-Length: +5\\r\\n',\n"
		"    'Transfer-Encoding: gzip, chunked\\r\\n', 'Transfer-Encoding : chunked\\r\\n', 'Host: "
		"b.test\\r\\n',\n"
		"    'Transfer_Encoding: chunked\\r\\n', 'A: b\\r\\n c\\r\\n', 'A: b\\n' + length, 'A: "
		"b\\r' + length,\n"
		"    length + 'Connection: content-length\\r\\n', 'X-HTTP-Method-Override: DELETE\\r\\n',\n"
		"    'A: ' + 'b' * 70000 + '\\r\\n', 'A: b\\r\\n' * 300)})\n"
		"attempt('a.test', 80, b'SSH-2.0-x\\r\\n'); attempt('a.test', 80, b'PRI * "
		"HTTP/2.0\\r\\n\\r\\nSM\\r\\n\\r\\n')");
	expect_ok(run, "{400}\nHTTP/1.1 400 Bad Request\nHTTP/1.1 400 Bad Request\n");
	expect_json(run, "denied.0.count", "18");
	cr_assert_str_empty(world_log());
}

Test(http, a_body_that_the_server_leaves_unread_is_no_second_request) {
	const struct run run = NARROWED("hidden, link = get('/admin'), dial('a.test', 80)\n"
	                                "print(ask(link, get('/unread', more=f'Content-Length: "
	                                "{len(hidden)}\\r\\n', method='POST') + hidden)[0])\n"
	                                "print(ask(dial('a.test', 80), get('/ok/last'))[0])");
	expect_ok(run, "200\n200\n");
	expect_not_in(run, world_log(), "admin");
}

Test(http, narrows_a_wider_grant_too) {
	const struct run run = SH("curl -s a.test/ok b.test/other; curl -s a.test/other", "--allow-net",
	                          "*.test", "--allow-http", "* a.test/ok");
	expect_ok(run, "hello\nhello\nagentrun: The sandbox refused GET /other at a.test:80; to let it "
	               "through, add --allow-http 'GET a.test:80/other'.\n");
}

Test(http, narrows_both_loopback_addresses_and_records_each_request) {
	const struct run run = SH("curl -s -w '%{http_code} ' -o a -o b -o c 127.0.0.1:8080/x "
	                          "[::1]:8080/one localhost:8080/two",
	                          "--host-port", "8080", "--allow-http", "GET 127.0.0.1:8080/x");
	expect_ok(run, "200 403 403 ");
	expect_json(run, "audit.egress.2.detail", "\"GET /two\"");
}

Test(http, a_large_body_ends_where_its_length_says) {
	shell("mkdir -p www/ok; head -c 9000001 /dev/urandom >www/ok/large");
	const struct run run =
		CLIENT("import hashlib, http.client\n"
	           "link = http.client.HTTPConnection('a.test')\n"
	           "for _ in 1, 2: link.request('GET', '/ok/large'); data = link.getresponse().read()\n"
	           "print(hashlib.sha256(data).hexdigest(), ' www/ok/large')\n"
	           "link.sock.sendall(get('/upload', more='Content-Length: 9000001\\r\\n', "
	           "method='POST').encode()\n"
	           "                  + data + get('/', 'b.test').encode())\n"
	           "assert b'\\r\\n9000001HTTP/1.1 403' in rest(link.sock)",
	           "--allow-net", "a.test");
	expect_ok(run, shell("sha256sum www/ok/large").printed);
}

Test(http, chunked_uploads_and_expect_100_work) {
	const struct run run = SH("head -c 3000000 /dev/zero >f; for url in a.test https://a.test; do "
	                          "curl -sS --expect100-timeout 99 -T - $url/upload <f; done",
	                          "--allow-http", "PUT a.test/upload", "--ca-file", world_root());
	expect_ok(run, "30000003000000");
}
