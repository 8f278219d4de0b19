/* What a guest sends is hostile. */
#include <criterion/criterion.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/io/file.h"
#include "init/guest/report.h"
#include "init/proxy/proxy.h"

static bool passes(struct message claimed, size_t size, struct message *taken) {
	return report_read(&(struct buffer){ .data = (char *)&claimed, size }, taken);
}

Test(guest, only_what_an_honest_one_could_say_is_taken) {
	struct message taken;
	const size_t whole = sizeof taken;
	cr_assert(passes((struct message){ MESSAGE_EXITED, .ending = { .wait_status = SIGSEGV,
	                                                               .cpu_time = INT64_MIN } },
	                 whole, &taken));
	cr_assert(taken.ending.wait_status == SIGSEGV && taken.ending.cpu_time == -1);
	cr_assert_not(
		passes((struct message){ MESSAGE_EXITED, .ending.wait_status = W_STOPCODE(SIGSTOP) }, whole,
	           &taken));
	cr_assert_not(
		passes((struct message){ MESSAGE_EXITED, .ending.wait_status = 100 }, whole, &taken));
	cr_assert_not(passes((struct message){ .kind = MESSAGE_EXITED }, whole - 1, &taken));
	cr_assert_not(passes((struct message){ .kind = MESSAGE_REBUILT }, whole, &taken));

	struct message failure;
	memset(&failure, 'x', sizeof failure);
	failure.kind = MESSAGE_FAILED;
	cr_assert(passes(failure, whole, &taken));
	cr_assert(taken.failure.error.code == ERROR_HOST && taken.failure.error.errnum == 0);
	cr_assert_lt(strlen(taken.failure.error.message), sizeof taken.failure.error.message);
}

Test(guest, a_frame_past_the_limit_is_refused_unread) {
	struct frame frame = { 0 };
	int ends[2];
	cr_assert(pipe(ends) == 0 && link_send(ends[1], FRAME_STDOUT, 1, "1234", 4) == 0 &&
	          link_send(ends[1], FRAME_STDOUT, 1, "12345", 5) == 0);
	cr_assert(link_receive(ends[0], &frame, 4) == 0 && frame.kind == FRAME_STDOUT &&
	          frame.bytes.size == 4);
	cr_assert(link_receive(ends[0], &frame, 4) < 0 && errno == EPROTO);
	buffer_free(&frame.bytes);
}

Test(guest, an_unknown_cause_is_refused) {
	struct message claimed = { MESSAGE_EXITED, .ending.cause = END_CANCELLED }, taken;
	cr_assert(passes(claimed, sizeof claimed, &taken) && taken.ending.cause == END_CANCELLED);
	claimed.ending.cause++;
	cr_assert_not(passes(claimed, sizeof claimed, &taken));
}

/* A proxy that has started job 1, whose output nobody reads. The test plays the guest. */
static struct guest_proxy proxy;
static int guest;
static struct error err;

static void start_proxy(void) {
	int link[2], input[2], output[2];
	buffer_free(&proxy.queue);
	buffer_free(&proxy.received);
	free(proxy.jobs);
	cr_assert(socketpair(AF_UNIX, SOCK_STREAM, 0, link) == 0 && pipe(input) == 0 &&
	          pipe(output) == 0);
	proxy = (struct guest_proxy){ .channel = -1, .link = link[0], .console.pipe = -1 };
	guest = link[1];
	struct fd_list fds = { { file_open_holding("x", 1), input[0], output[1], dup(output[1]) },
		                   EXEC_FD_COUNT };
	const struct message exec = { .kind = MESSAGE_EXEC };
	cr_assert(proxy_exec(&proxy, &exec, &fds, &err) == 0);
}

static bool is_taken(enum frame_kind kind, uint64_t job, const void *bytes, size_t size) {
	cr_assert(link_send(guest, kind, job, bytes, size) == 0);
	return proxy_poll(&proxy, 0, &err) == 0;
}

Test(guest, output_that_ignores_flow_control_is_bounded) {
	static const char chunk[LINK_CHUNK];
	size_t sent = 0;
	start_proxy();
	while (sent < (size_t)4 * LINK_PIPE_MAX && is_taken(FRAME_STDOUT, 1, chunk, sizeof chunk))
		sent += sizeof chunk;
	cr_assert(sent >= LINK_WINDOW + LINK_PIPE_MAX && sent < (size_t)2 * LINK_PIPE_MAX);
}

Test(guest, a_job_that_was_never_started_is_refused) {
	start_proxy();
	proxy_remove(&proxy, proxy.jobs);
	cr_assert(is_taken(FRAME_STDOUT, 1, "late", 4));
	cr_assert_not(is_taken(FRAME_STDOUT, 2, "early", 5));
}

Test(guest, a_job_is_reported_once) {
	const struct message exited = { .kind = MESSAGE_EXITED };
	start_proxy();
	cr_assert(is_taken(FRAME_MESSAGE, 1, &exited, sizeof exited) && proxy.jobs->has_report);
	cr_assert_not(is_taken(FRAME_MESSAGE, 1, &exited, sizeof exited));
}

Test(guest, observations_are_bounded_and_belong_to_no_job) {
	struct message packet = { MESSAGE_PACKET, .packet.size = PACKET_KEPT_BYTES };
	start_proxy();
	cr_assert_not(
		is_taken(FRAME_MESSAGE, 0, &packet, sizeof packet)); /* The host sees for itself. */
	start_proxy();
	proxy.takes_observations = true;
	cr_assert(is_taken(FRAME_MESSAGE, 0, &packet, sizeof packet));
	cr_assert_not(is_taken(FRAME_MESSAGE, 1, &packet, sizeof packet));
	packet.packet.size++;
	cr_assert_not(passes(packet, sizeof packet, &(struct message){ 0 }));
}

Test(guest, only_a_machine_is_believed_about_memory_and_disk) {
	const struct message exited = { MESSAGE_EXITED, .ending.guest = { 1, 1, 1, 1, 1 } };
	for (int is_machine = 0; is_machine < 2; is_machine++) {
		start_proxy();
		proxy.takes_observations = true;
		proxy.is_machine = is_machine;
		cr_assert(is_taken(FRAME_MESSAGE, 1, &exited, sizeof exited));
		const struct guest_caps caps = proxy.jobs->report.ending.guest;
		cr_assert(caps.pids &&
		          caps.memory + caps.disk + caps.inodes + caps.memory_peak == 4L * is_machine);
	}
}

Test(guest, half_a_frame_blocks_nothing_and_a_large_one_is_refused_unread) {
	auto_buffer struct buffer frame = { 0 };
	static const char chunk[LINK_CHUNK + 1];
	start_proxy();
	link_add(&frame, FRAME_STDOUT, 1, chunk, sizeof chunk);
	cr_assert(write(guest, frame.data, 5) == 5 && proxy_poll(&proxy, 0, &err) == 0);
	cr_assert(write(guest, frame.data + 5, 50) == 50 && proxy_poll(&proxy, 0, &err) < 0);
}
