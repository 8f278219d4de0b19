/* What a guest sends is hostile. */
#include <criterion/criterion.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "init/guest/report.h"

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
