#include "init/guest/report.h"

#include <signal.h>
#include <sys/wait.h>

static int64_t bounded_count(int64_t claimed) {
	return claimed >= 0 && claimed < INT64_C(1) << 60 ? claimed : -1;
}

static bool read_ending(const struct ending *claimed, struct ending *ending) {
	const int status = claimed->wait_status;
	*ending = (struct ending){
		.wait_status = status & UINT16_MAX,
		.cpu_time = bounded_count(claimed->cpu_time),
		.max_rss = bounded_count(claimed->max_rss),
		.guest = claimed->guest,
		.cause = claimed->cause,
	};
	ending->guest.memory_peak = bounded_count(claimed->guest.memory_peak);
	ending->left_processes = claimed->left_processes != 0;
	return (unsigned)claimed->cause <= END_CANCELLED &&
	       (WIFEXITED(status) || (WIFSIGNALED(status) && WTERMSIG(status) < NSIG));
}

bool report_read(const struct buffer *bytes, struct message *message) {
	struct message claimed;
	if (!link_unpack(bytes, &claimed, sizeof claimed))
		return false;
	*message = (struct message){ .kind = claimed.kind };
	if (claimed.kind == MESSAGE_EXITED)
		return read_ending(&claimed.ending, &message->ending);
	if (claimed.kind != MESSAGE_FAILED)
		return claimed.kind == MESSAGE_READY || claimed.kind == MESSAGE_STOPPED;
	struct error *error = &message->failure.error;
	*error = claimed.failure.error;
	error_sanitize(error);
	error->errnum = 0;
	if (error->code != ERROR_NOT_FOUND && error->code != ERROR_NOT_EXECUTABLE &&
	    error->code != ERROR_USAGE)
		error->code = ERROR_HOST;
	return true;
}
