#include "init/guest/report.h"

#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "init/landlock.h"

static int64_t bounded_count(int64_t claimed) {
	return claimed >= 0 && claimed < INT64_C(1) << 60 ? claimed : -1;
}

static struct guest_caps read_caps(struct guest_caps claimed) {
	claimed.memory_peak = bounded_count(claimed.memory_peak);
	return claimed;
}

static bool read_ending(const struct ending *claimed, struct ending *ending) {
	const int status = claimed->wait_status;
	*ending = (struct ending){
		.wait_status = status & UINT16_MAX,
		.cpu_time = bounded_count(claimed->cpu_time),
		.max_rss = bounded_count(claimed->max_rss),
		.guest = read_caps(claimed->guest),
		.cause = claimed->cause,
	};
	ending->left_processes = claimed->left_processes != 0;
	return (unsigned)claimed->cause <= END_CANCELLED &&
	       (WIFEXITED(status) || (WIFSIGNALED(status) && WTERMSIG(status) < NSIG));
}

/* READY comes before any program has run, but its bytes are checked all the same. */
static struct readiness read_readiness(const struct readiness *claimed) {
	static const bool no = false;
	return (struct readiness){
		.landlock_abi = MIN(MAX(claimed->landlock_abi, 0), LANDLOCK_NEWEST_ABI),
		.guest_sees_calls = memcmp(&claimed->guest_sees_calls, &no, sizeof no) != 0,
		.guest_sees_packets = memcmp(&claimed->guest_sees_packets, &no, sizeof no) != 0,
	};
}

static void read_error(const struct error *claimed, struct error *error) {
	*error = *claimed;
	error_sanitize(error);
	error->errnum = 0;
	if (error->code != ERROR_NOT_FOUND && error->code != ERROR_NOT_EXECUTABLE &&
	    error->code != ERROR_USAGE)
		error->code = ERROR_HOST;
}

bool report_read(const struct buffer *bytes, struct message *message) {
	struct message claimed;
	if (!link_unpack(bytes, &claimed, sizeof claimed))
		return false;
	*message = (struct message){ .kind = claimed.kind };
	switch (claimed.kind) {
	case MESSAGE_READY:
		message->ready = read_readiness(&claimed.ready);
		return true;
	case MESSAGE_EXITED:
		return read_ending(&claimed.ending, &message->ending);
	case MESSAGE_FAILED:
		read_error(&claimed.failure.error, &message->failure.error);
		return true;
	case MESSAGE_REFUSED:
		message->call = claimed.call;
		return true;
	case MESSAGE_PACKET:
		message->packet = claimed.packet;
		return claimed.packet.size <= sizeof claimed.packet.bytes;
	case MESSAGE_CAPS:
		message->caps = read_caps(claimed.caps);
		return true;
	default:
		return claimed.kind == MESSAGE_STOPPED;
	}
}
