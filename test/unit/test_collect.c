/* Collecting the network log from a real gateway. The test plays init, the program and the server,
 * in network namespaces of its own. */
#include <criterion/criterion.h>
#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "config/network.h"
#include "net/gateway_process.h"

enum { PORT = 7000 };

static struct gateway_process process;
static struct sandbox_report report;
static struct error err;
static int server;

static struct egress_log *collect(void) {
	static struct egress_log *into;
	egress_log_free(into);
	into = egress_log_create();
	cr_assert_eq(gateway_process_collect(&process, report.egress, into, &err), 0, "%s",
	             err.message);
	return into;
}

static int attach(int (*call)(int, __CONST_SOCKADDR_ARG, socklen_t)) {
	const struct address loopback = address_literal("127.0.0.1");
	union socket_address where;
	const socklen_t size = address_to_socket(&loopback, PORT, &where);
	const int fd = socket(AF_INET, SOCK_STREAM, 0);
	cr_assert_eq(call(fd, &where.any, size), 0);
	return fd;
}

static int listen_in_new_network(void) {
	if (unshare(CLONE_NEWNET) < 0)
		cr_skip_test("it needs to make network namespaces");
	auto_close int control = socket(AF_INET, SOCK_DGRAM, 0);
	cr_assert_eq(
		ioctl(control, SIOCSIFFLAGS, &(struct ifreq){ .ifr_name = "lo", .ifr_flags = IFF_UP }), 0);
	const int fd = attach(bind);
	cr_assert_eq(listen(fd, 8), 0);
	return fd;
}

static void start_gateway(uint64_t net_max) {
	static struct sandbox_spec spec;
	static struct network_options options;
	struct message answer;
#ifdef __SANITIZE_ADDRESS__
	cr_skip_test("the sanitizer needs calls that the filter refuses");
#endif
	clearenv();
	strlist_add(&options.hosts, "localhost:7000");
	cr_assert_eq(network_prepare(&spec.network, &options, &err), 0);
	spec.limits.net_rate = 1 << 30;
	spec.limits.net_max = net_max;
	process = GATEWAY_PROCESS_INIT;
	server = listen_in_new_network();
	cr_assert_eq(gateway_process_start(&process, &spec, &report, &err), 0);
	const struct fd_list inside = { .fds = { listen_in_new_network() }, .count = 1 };
	fcntl(inside.fds[0], F_SETFL, O_NONBLOCK);
	channel_send(process.inits_end, &(struct message){ MESSAGE_LISTENER, .listener = LISTENER_TCP },
	             &inside, &err);
	channel_send(process.inits_end, &(struct message){ .kind = MESSAGE_LINKED }, NULL, &err);
	cr_assert_eq(channel_receive(process.inits_end, &answer, NULL, &err), 0);
	cr_assert_eq(answer.kind, MESSAGE_READY);
}

static void pass(int from, int to, size_t size) {
	char bytes[64] = { 0 };
	cr_assert_eq(write(from, bytes, size), (ssize_t)size);
	cr_assert_eq(recv(to, bytes, size, MSG_WAITALL), (ssize_t)size);
}

static void expect_one(uint64_t count, uint64_t sent, uint64_t received) {
	const struct egress_log *log = collect();
	cr_assert_eq(log->allowed_count, 1);
	cr_assert_str_eq(log->allowed[0].host, "localhost");
	cr_assert(log->allowed[0].count == count && log->allowed[0].sent == sent &&
	          log->allowed[0].received == received);
}

TestSuite(collect, .timeout = 30);

Test(collect, counts_an_open_connection_once_and_its_bytes_as_they_pass) {
	start_gateway(20);
	cr_assert_eq(collect()->allowed_count, 0);
	const int client = attach(connect), served = accept(server, NULL, NULL);
	pass(client, served, 5);
	expect_one(1, 5, 0);
	cr_assert_eq(collect()->allowed_count, 0);
	pass(served, client, 7);
	expect_one(0, 0, 7);
	cr_assert_not(collect()->hit_net_max);
	pass(client, served, 8);
	expect_one(0, 8, 0);
	cr_assert(collect()->hit_net_max);
	attach(connect);
	cr_assert_eq(collect()->refused[0].verdict.reason, REASON_NET_MAX);
	cr_assert_eq(collect()->refused_count, 0);
	cr_assert_eq(gateway_process_finish(&process, 0, &report, &err), 0);
	cr_assert(report.hit[LIMIT_NET_MAX]);
}

Test(collect, loses_no_byte_of_a_transfer_that_goes_on_meanwhile) {
	char bytes[1000] = { 0 };
	uint64_t total = 0;
	start_gateway(1 << 30);
	const int client = attach(connect), served = accept(server, NULL, NULL);
	for (int i = 0; i < 500; i++) {
		cr_assert_eq(write(client, bytes, sizeof bytes), sizeof bytes);
		total += collect()->allowed[0].sent;
		cr_assert_eq(recv(served, bytes, sizeof bytes, MSG_WAITALL), sizeof bytes);
	}
	cr_assert_eq(total + collect()->allowed[0].sent, 500 * sizeof bytes);
	cr_assert_eq(gateway_process_finish(&process, 0, &report, &err), 0);
}

Test(collect, outlasts_a_stalled_gateway_and_reports_a_dead_one) {
	struct egress_log *into = egress_log_create();
	start_gateway(1 << 30);
	const int client = attach(connect), served = accept(server, NULL, NULL);
	pass(client, served, 5);
	kill(process.gateway, SIGSTOP);
	waitpid(process.gateway, NULL, WUNTRACED);
	cr_assert_eq(gateway_process_collect(&process, report.egress, into, &err), -1);
	cr_assert_eq(err.errnum, ETIMEDOUT);
	kill(process.gateway, SIGCONT);
	pass(client, served, 1);
	expect_one(1, 6, 0);

	pass(client, served, 2);
	pass(served, client, 3);
	attach(connect);
	accept(server, NULL, NULL);
	kill(process.gateway, SIGKILL);
	cr_assert_eq(gateway_process_collect(&process, report.egress, into, &err), -1);
	cr_assert(strstr(err.message, "has died"), "%s", err.message);
	cr_assert_eq(gateway_process_finish(&process, 0, &report, &err), -1);
	expect_one(1, 2, 3);
	egress_log_free(into);
}

Test(collect, bounds_a_damaged_log_and_frees_its_room) {
	const struct destination place = { .name = "a.test", .port = 80 };
	process = GATEWAY_PROCESS_INIT;
	cr_assert_eq(collect()->allowed_count, 0);
	report.egress = egress_log_create();
	memset(report.egress, 0xfe, sizeof *report.egress);
	const struct egress_log *log = collect();
	cr_assert(log->allowed_count == EGRESS_LOG_MAX && log->refused_count == EGRESS_LOG_MAX);
	cr_assert_eq(strspn(log->refused[999].host, "?"), HOST_NAME_SIZE - 1);
	cr_assert(log->refused[999].verdict.reason < REASON_COUNT && log->hit_net_max && log->omitted);
	cr_assert(egress_log_allow(report.egress, &place));
	log = collect();
	cr_assert(log->allowed_count == 1 && log->refused_count == 0 && log->omitted == 0);
}
