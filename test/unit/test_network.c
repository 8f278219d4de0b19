/* The network options, and the rules on addresses. Nothing here opens a socket. */
#include <criterion/criterion.h>

#include "base/text/text.h"
#include "config/cmdline.h"
#include "net/gateway/http/rules.h"
#include "net/gateway/reach.h"
#include "report/egress.h"

static void expect_reach(enum reach wanted, const char *texts) {
	auto_strlist struct strlist list = { 0 };
	strlist_split(&list, texts, " ");
	for (size_t i = 0; i < list.count; i++) {
		const struct address address = address_literal(list.items[i]);
		cr_assert_eq(reach_of(&address), wanted, "%s", list.items[i]);
	}
}

Test(reach, sorts_addresses_in_every_spelling) {
	expect_reach(REACH_METADATA, "169.254.169.254 169.254.170.2 168.63.129.16 100.100.100.200 "
	                             "fd00:ec2::254 ::ffff:169.254.169.254 ::169.254.169.254 "
	                             "64:ff9b::a9fe:a9fe 2002:a9fe:a9fe::1");
	expect_reach(REACH_PRIVATE,
	             "0.0.0.0 127.0.0.1 127.255.0.9 10.0.0.1 172.16.0.0 172.31.255.255 "
	             "192.168.1.1 169.254.0.1 100.64.0.1 224.0.0.1 255.255.255.255 :: ::1 "
	             "fe80::1 fc00::1 fec0::1 ff02::1 ::ffff:203.0.113.1 64:ff9b::a00:1 "
	             "2002:7f00:1:: 2001::1");
	expect_reach(REACH_PUBLIC, "203.0.113.1 172.15.255.255 172.32.0.0 100.128.0.0 2001:db8::1 "
	                           "64:ff9b::cb00:7101");
}

/* `line` is the options, with bars between the words. */
static int prepare(struct request *request, const char *line, struct error *err) {
	static struct strlist words;
	enum cmdline_action action;
	strlist_free(&words);
	strlist_split(&words, line, "|");
	strlist_split(&words, "-n -- true", " ");
	return cmdline_parse(words.items, request, &action, err) < 0 ? -1
	                                                             : request_prepare(request, err);
}

static void forget_proxy(void) {
	unsetenv("https_proxy");
	unsetenv("HTTPS_PROXY");
	unsetenv("no_proxy");
}

TestSuite(grant, .init = forget_proxy);

Test(grant, nothing_opens_a_metadata_address) {
	auto_request struct request request = REQUEST_INIT;
	const struct destination place = { .address = address_literal("169.254.169.254"), .port = 80 };
	const struct address neighbour = address_literal("169.254.169.253");
	struct terms terms;
	struct error err;
	cr_assert_eq(prepare(&request, "--allow-net|0.0.0.0/0", &err), 0);
	cr_assert(rules_check_connection(&request.network, &place, &terms));
	cr_assert_eq(rules_check_address(&terms, &place.address, true).reason, REASON_METADATA_ADDRESS);
	cr_assert_eq(rules_check_address(&terms, &neighbour, false).reason, REASON_NONE);

	auto_strlist struct strlist hints = { 0 };
	struct egress_log *egress = egress_log_create();
	rules_record_ungranted(egress, IPPROTO_TCP, &place);
	egress_add_hints(egress, &hints);
	cr_assert(strstr(hints.items[0], "no option grants") && !strstr(hints.items[0], "--allow"));
	egress_log_free(egress);
}

Test(grant, a_bad_one_names_its_cause_and_its_fix) {
	static const char *const cases[][3] = {
		{ "--allow-net|https://me:pw@a.test/x?y", "not a URL", "--allow-net a.test," },
		{ "--allow-net|a.test/simple", "not a URL", "--allow-net a.test," },
		{ "--allow-net|a.test:8080/", "not a URL", "--allow-net a.test:8080," },
		{ "--allow-net|a.test,b.test", "no host", "once for each" },
		{ "--allow-net|*", "no host", "'*.example.com'" },
		{ "--allow-net|a*.test", "no host", "only first" },
		{ "--allow-net|b\xc3\xbc.test", "no host", "xn--" },
		{ "--allow-net|a..test", "no host", "name" },
		{ "--allow-net|127.1", "no host", "address" },
		{ "--allow-net|0x7f000001", "no host", "address" },
		{ "--allow-net|10.0.0.0/33", "no host", "CIDR" },
		{ "--allow-net|a.test:0", "bad port", "65535" },
		{ "--allow-net|a.test:65536", "bad port", "65535" },
		{ "--allow-net|a.test:80-90", "bad port", "again" },
		{ "--allow-net|169.254.169.254", "metadata", "--secret-cmd" },
		{ "--resolve|a.test=::ffff:169.254.169.254", "metadata", "--secret-cmd" },
		{ "--resolve|a.test:443:10.0.0.1", "not understood", "=10.0.0.5" },
		{ "--resolve|a.test=b.test", "not understood", "address" },
		{ "--host-port|localhost:80", "no port", "5432" },
		{ "--allow-http|a.test/x", "needs a method", "'GET " },
		{ "--allow-http|GTE a.test/", "no method", "GET,HEAD" },
		{ "--allow-http|GET a.test", "no path", "/v1/*" },
		{ "--allow-http|GET https://a.test/x", "has a URL", "'GET " },
		{ "--allow-http|GET a.test/*/x", "only at its end", "'GET " },
		{ "--allow-http|GET a.test/x?y=1", "no query", "'GET " },
		{ "--secret|T=pw@a.test", "not understood", "NAME@HOST" },
		{ "--allow-net|a.test|--secret|pw@a.test", "not set", "without a $" },
		{ "--allow-net|a.test|--secret|PATH@a.test:8443", "not granted", "'a.test:8443'" },
		{ "--allow-net|a.test|--secret-cmd|T@a.test", "not understood", "=COMMAND" },
		{ "--allow-net|a.test|--secret-cmd|T@a.test=x|-e|T=pw", "replace", "stand-in" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		auto_request struct request request = REQUEST_INIT;
		struct error err;
		cr_assert_eq(prepare(&request, cases[i][0], &err), -1, "%s", cases[i][0]);
		cr_assert(strstr(err.message, cases[i][1]) && strstr(err.hint, cases[i][2]) &&
		              !strstr(err.message, "pw") && !strstr(err.hint, "pw"),
		          "%s: %s; %s", cases[i][0], err.message, err.hint);
	}
}

static struct destination place_at(const char *text) {
	struct destination place;
	cr_assert(host_parse_authority(text, &place), "%s", text);
	return place;
}

Test(grant, covers_its_own_hosts_and_ports) {
	static const char *const cases[][3] = {
		{ "A.Test.", "a.test:80 A.TEST.:443", "a.test:81 x.a.test:80 xa.test:80" },
		{ "*.a.test:22", "x.a.test:22 y.x.a.test:22", "a.test:22 xa.test:22 x.a.test:80" },
		{ "10.1.0.0/17", "10.1.127.255:443", "10.1.128.0:443 [::ffff:10.1.0.1]:443" },
		{ "[2001:db8::1]:5", "[2001:DB8:0::1]:5", "[2001:db8::2]:5" },
		{ "2001:db8::/32", "[2001:db8:f::]:80", "[2001:db9::]:80" },
		{ "[2001:db8::]/32:5", "[2001:db8:f::]:5", "[2001:db8:f::]:80" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		auto_request struct request request = REQUEST_INIT;
		auto_free char *line = xasprintf("--allow-net|%s", cases[i][0]);
		struct error err;
		cr_assert_eq(prepare(&request, line, &err), 0, "%s", err.message);
		for (size_t side = 1; side <= 2; side++) {
			auto_strlist struct strlist places = { 0 };
			strlist_split(&places, cases[i][side], " ");
			for (size_t j = 0; j < places.count; j++) {
				const struct destination place = place_at(places.items[j]);
				cr_assert_eq(network_access(&request.network, &place),
				             side == 1 ? ACCESS_WHOLE : ACCESS_NONE, "%s", places.items[j]);
			}
		}
	}
}

Test(grant, no_proxy_is_read_as_curl_reads_it) {
	auto_request struct request request = REQUEST_INIT, secure = REQUEST_INIT;
	const struct proxy *proxy = &request.network.proxy;
	static const char *const direct[] = { "a.test:1", "x.a.test:1", "b.test:1", "c.test:80",
		                                  "10.2.3.4:1" };
	static const char *const proxied[] = { "xa.test:1", "c.test:81", "203.0.113.1:1" };
	struct error err;
	setenv("HTTPS_PROXY", "proxy.test:3128", true);
	setenv("NO_PROXY", "A.test, *.b.test,c.test:80,,<local>,10.0.0.0/8", true);
	cr_assert(prepare(&request, "--allow-net|a.test", &err) == 0 && proxy->place.port == 3128);
	for (size_t i = 0; i < COUNT_OF(direct) + COUNT_OF(proxied); i++) {
		const bool is_direct = i < COUNT_OF(direct);
		const struct destination place =
			place_at(is_direct ? direct[i] : proxied[i - COUNT_OF(direct)]);
		cr_assert_eq(proxy_serves(proxy, &place), !is_direct, "case %zu", i);
	}
	setenv("https_proxy", "socks5://proxy.test", true);
	cr_assert_eq(prepare(&secure, "--allow-net|a.test", &err), -1);
}
