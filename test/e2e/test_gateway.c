/* The relay, its caps, and the gateway's own life. */
#include <signal.h>

#include "base/io/file.h"
#include "base/text/text.h"
#include "harness.h"

TestSuite(gateway, .init = enter_world_natively);

Test(gateway, relays_every_kind_of_conversation) {
	const struct run run =
		CLIENT("import hashlib, os\n"
	           "print(dial('a.test', 25).recv(99))\n"
	           "data, half = b'\\0' + os.urandom(30_000_000), dial('a.test', 9)\n"
	           "half.sendall(data); half.shutdown(socket.SHUT_WR)\n"
	           "print(rest(half).decode() == f'{len(data)} {hashlib.sha256(data).hexdigest()}')\n"
	           "many = [dial('a.test', 7) for _ in range(100)]\n"
	           "for i, each in enumerate(many): each.sendall(b'%d' % i)\n"
	           "print([int(each.recv(9)) for each in many] == list(range(100)))",
	           "--allow-net", "a.test:25", "--allow-net", "a.test:9", "--allow-net", "a.test:7",
	           "--net-rate", "10G");
	expect_ok(run, "b'220 hello\\n'\nTrue\nTrue\n");
	expect_json(run, "audit.egress.1.bytes_sent", "30000001");
	expect_json(run, "audit.egress.2.count", "100");
}

Test(gateway, slow_readers_each_get_their_own_bytes) {
	const struct run run =
		CLIENT("import concurrent.futures as c, os, threading, time\n"
	           "def trip(_):\n"
	           "    data, link = b'\\0' + os.urandom(12_000_000), dial('a.test', 7)\n"
	           "    send = lambda: (link.sendall(data), link.shutdown(socket.SHUT_WR))\n"
	           "    threading.Thread(target=send).start(); time.sleep(.3)\n"
	           "    return rest(link) == data\n"
	           "print(all(c.ThreadPoolExecutor(6).map(trip, range(6))))",
	           "--allow-net", "a.test:7", "--net-rate", "10G", "-t", "2m");
	expect_ok(run, "True\n");
}

static const char *await_tally(void) {
	return shell("timeout 60 sh -c 'until grep tally log; do sleep .05; done'").printed;
}

Test(gateway, what_was_sent_just_before_the_exit_arrives) {
	const struct run run = AGENTRUN("--allow-net", "a.test:9", "--", "bash", "-c",
	                                "head -c 1000000 /dev/zero >/dev/tcp/a.test/9");
	expect_json(run, "audit.egress.0.bytes_sent", "1000000");
	cr_assert_str_eq(await_tally(), "tally 1000000\n");
}

/* By address nothing is sniffed, so what waits is all in the program's socket. */
Test(gateway, what_cannot_go_out_by_the_deadline_ends_in_a_reset_and_is_recorded) {
	const struct run run =
		AGENTRUN("--allow-net", "203.0.113.10:9", "--net-rate", "1K", "-t", "3", "--", "bash", "-c",
	             "exec >/dev/tcp/203.0.113.10/9; sleep .3; head -c 50000 /dev/zero");
	expect_egress(run, "+203.0.113.10:9 undelivered;");
	cr_assert_str_eq(await_tally(), "tally reset\n");
}

Test(gateway, a_clients_reset_reaches_the_server_as_one) {
	const struct run run =
		CLIENT("link = dial('a.test', 9); link.send(b'half\\n'); attempt('a.test', 7); reset(link)",
	           "--allow-net", "a.test:9", "--allow-net", "a.test:7");
	expect_ok(run, "ping\n");
	cr_assert_str_eq(await_tally(), "tally reset\n");
}

Test(gateway, clients_that_have_left_keep_no_place) {
	shell("mkdir www; head -c 30000000 /dev/zero >www/large");
	const struct run run = CLIENT(
		"for _ in range(300):\n"
		"    with dial('a.test', 80) as link: link.send(2 * get('/large').encode()); link.recv(9)\n"
		"for _ in range(300):\n"
		"    with dial('a.test', 13) as link: link.send(b'x\\n')\n"
		"    with dial('a.test', 25) as link: link.recv(9)",
		"--allow-net", "a.test", "--allow-net", "a.test:13", "--allow-net", "a.test:25",
		"--net-rate", "10G", "--net-max", "100G", "-t", "5m");
	expect_egress(run, "+a.test:80;+a.test:13;+a.test:25;");
}

Test(gateway, a_connection_that_is_dropped_at_once_is_recorded) {
	const struct run run = CLIENT("for i in range(20): reset(dial(f'n{i}.w.test', 80))\n"
	                              "dial('a.test', 80).send(b'DELE')",
	                              "--allow-net", "*.w.test", "--allow-http", "GET a.test/");
	expect_that(run, cJSON_GetArraySize(member(&run, "audit.egress")) == 21);
}

Test(gateway, a_closed_port_fails_at_once_and_says_why) {
	const struct run run = CLIENT("attempt('a.test', 8)", "--allow-net", "a.test:8");
	expect_ok(run, "refused\n");
	expect_egress(run, "+a.test:8 unreachable;");
	expect_in(run, text_at(&run, "hints.0"), "Connection refused");
}

/* A cap is shown by the least time that a transfer can take, which no slow machine can spoil. */
Test(gateway, the_rate_holds_each_way_however_many_connections_share_it) {
	static const char *const codes[] = {
		"for _ in range(20):\n"
		"    link = dial('a.test', 9); link.sendall(bytes(25_000)); link.shutdown(socket.SHUT_WR); "
		"rest(link)",
		"for link in [dial('a.test', 19) for _ in range(5)]: link.makefile('rb').read(100_000)",
	};
	for (size_t i = 0; i < COUNT_OF(codes); i++) {
		const struct run run = CLIENT(codes[i], "--allow-net", "a.test:9", "--allow-net",
		                              "a.test:19", "--net-rate", "500000");
		expect_ok(run, "");
		expect_that(run, number_at(&run, "usage.wall_ms") > 900);
	}
}

Test(gateway, net_max_is_exact_and_cuts_everything) {
	const struct run run =
		CLIENT("idle, size = dial('a.test', 7), 0\n"
	           "idle.send(b'\\0'); idle.recv(1)\n"
	           "try:\n    link = dial('a.test', 19)\n"
	           "    while size < 9e6 and (data := link.recv(65536)): size += len(data)\n"
	           "except ConnectionError: print(size <= 1 << 20)\n"
	           "try: idle.recv(1)\nexcept ConnectionError: attempt('a.test', 7)",
	           "--allow-net", "a.test:19", "--allow-net", "a.test:7", "--net-max", "1M");
	expect_ok(run, "True\nrefused\n");
	expect_json(run, "limits_hit", "[\"net_max\"]");
	expect_egress(run, "+a.test:7;+a.test:19;-a.test:7 net_max;");
	expect_json(run, "audit.egress.1.bytes_received", "1048574");
	expect_in(run, text_at(&run, "hints.0"), "--net-max");
}

Test(gateway, connections_and_names_are_bounded) {
	const struct run run = CLIENT("held = [dial('a.test', 25) for _ in range(256)]\n"
	                              "for each in held: each.recv(99)\n"
	                              "attempt('a.test', 25)\n"
	                              "for i in range(999): socket.gethostbyname(f'n{i}.test')\n"
	                              "attempt('last.test', 25)",
	                              "--allow-net", "*.test:25", "-t", "2m");
	expect_ok(run, "refused\nno name\n");
	expect_egress(run, "+a.test:25;-a.test:25 too_many;-last.test:null too_many;");
}

Test(gateway, a_flood_of_refusals_is_counted_and_hides_no_allowed_attempt) {
	static const char code[] = "for i in range(1500):\n"
							   "    try: socket.gethostbyname(f'n{i}.b.test')\n"
							   "    except OSError: pass\n"
							   "attempt('a.test', 7)";
	const struct run granted = CLIENT(code, "--allow-net", "a.test:7", "-t", "2m");
	expect_that(granted, text_starts_with(egress(&granted), "+a.test:7;-n0.b.test:null"));
	expect_json(granted, "omitted", "{\"denied\":500,\"egress\":501}");
	expect_that(granted, cJSON_GetArraySize(member(&granted, "hints")) == 4);
	const struct run burst = CLIENT("udp = socket.socket(type=socket.SOCK_DGRAM)\n"
	                                "for _ in range(600): udp.sendto(b'x', ('203.0.113.10', 7))");
	const cJSON *lost = cJSON_GetObjectItem(member(&burst, "omitted"), "denied");
	expect_that(burst, number_at(&burst, "denied.0.count") + (lost ? lost->valuedouble : 0) == 600);
}

/* It is the supervisor's first child, unless there is a minter. */
static pid_t find_gateway(const struct job *job) {
	await_sleeper();
	return (pid_t)file_field(AT_FDCWD, xasprintf("/proc/%d/task/%d/children", job->pid, job->pid),
	                         "");
}

static int64_t status_of(pid_t process, const char *key) {
	return file_field(AT_FDCWD, xasprintf("/proc/%d/status", process), key);
}

Test(gateway, a_gibibyte_goes_through_in_little_memory) {
	setenv("TOKEN", "canary-token", true);
	const struct job job = start_agentrun(
		WORDS("--allow-net", "a.test", "--secret", "TOKEN@a.test", "--ca-file", world_root(),
	          "--net-rate", "10G", "-t", "5m", "-l", "sh", "-c",
	          xasprintf("head -c 1G /dev/zero | curl -sS -T - https://a.test/upload; sleep %s",
	                    marker())),
		NULL);
	const int64_t peak = status_of(find_gateway(&job), "VmHWM:");
	kill(find_sleeper(), SIGKILL);
	const struct run run = job_finish(job);
	expect_that(run, text_equal(run.out, "1073741824") && peak > 0 && peak < 32 << 10);
}

Test(network, the_gateway_is_confined_and_its_death_takes_the_network_along) {
	enter_world();
	const struct job job =
		start_agentrun(WORDS("--allow-net", "a.test:25", "-t", "2m", "-l", "bash", "-c",
	                         xasprintf("head -1 </dev/tcp/a.test/25; sleep %s; timeout 5 bash -c "
	                                   "': </dev/tcp/198.19.0.1/25' || echo gone",
	                                   marker())),
	                   NULL);
	const pid_t gateway = find_gateway(&job);
	cr_assert(status_of(gateway, "Uid:") > 0 && status_of(gateway, "CapEff:") == 0);
	cr_assert_eq(status_of(gateway, "Seccomp_filters:"),
	             status_of(job.pid, "Seccomp_filters:") + 1);
	kill(gateway, SIGKILL);
	const char *status = xasprintf("/proc/%d/status", gateway);
	for (int i = 0; i < 2000 && !strstr(read_file(status), "zombie"); i++)
		usleep(10000);
	kill(find_sleeper(), SIGKILL);
	const struct run run = job_finish(job);
	expect_that(run, run.exit == 125 && text_equal(run.out, "220 hello\ngone\n"));
	expect_in(run, text_at(&run, "error.message"), "gateway died of signal 9");
	expect_json(run, "audit.egress.0.bytes_received", "10");
}

Test(gateway, dies_with_the_run_as_does_a_mint_command) {
	static const int signals[] = { SIGKILL, SIGTERM };
	for (size_t i = 0; i < COUNT_OF(signals); i++) {
		const struct job job =
			start_agentrun(WORDS("--allow-net", "a.test", "--ca-file", world_root(), "--secret-cmd",
		                         xasprintf("T@a.test=sleep %s & wait", marker()), "-l", "sh", "-c",
		                         "curl -u $T: https://a.test"),
		                   NULL);
		await_sleeper();
		kill(job.pid, signals[i]);
		cr_assert_eq(job_finish(job).exit, 128 + signals[i]);
		await_none_marked();
	}
}

Test(gateway, openssl_is_loaded_only_to_end_tls) {
	scratch_file("libssl.so.3", "no library");
	const struct run relayed = shell("LD_LIBRARY_PATH=. agentrun --allow-net a.test -- echo ran");
	expect_ok(relayed, "ran\n");
	const struct run ended =
		shell("LD_LIBRARY_PATH=. agentrun --allow-http 'GET a.test/*' -- echo ran");
	expect_that(ended, ended.exit == 125 && *ended.out == '\0');
	expect_in(ended, text_at(&ended, "error.hint"), "install libssl.so.3");
}
