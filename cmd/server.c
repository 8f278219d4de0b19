#include "server.h"

#include <string.h>

#include "base/io/stream.h"
#include "config/options.h"
#include "print.h"

int server_check_options(const struct request *request, const char *unfit, struct error *err) {
	auto_strlist struct strlist names = { 0 };
	const char *given = request->format == FORMAT_RAW ? "format raw" : NULL;
	strlist_split(&names, unfit, " ");
	for (size_t i = 0; i < names.count; i++) {
		auto_strlist struct strlist values = { 0 };
		option_values(option_by_name(names.items[i]), request, &values);
		given = values.count > 0 ? names.items[i] : given;
	}
	if (!given)
		return 0;
	error_set(err, ERROR_USAGE, "agentrun %s cannot take --%s, which is for a single run",
	          request->service.name, given);
	return error_hint(err, "leave it out: each request brings its own code and input, and "
	                       "--audit-log FILE keeps every result");
}

struct pollfd server_output_interest(const struct outbox *outbox) {
	return (struct pollfd){ STDOUT_FILENO, outbox->bytes.size > 0 ? POLLOUT : 0, 0 };
}

static int note_loss(struct outbox *outbox, struct error *err) {
	outbox->is_unwanted = errno == EPIPE;
	return error_errno(err, ERROR_IO, "write the results");
}

int server_write(struct outbox *outbox, short revents, struct error *err) {
	struct buffer *bytes = &outbox->bytes;
	if (revents & ~POLLOUT) {
		errno = EPIPE;
		return note_loss(outbox, err);
	}
	const ssize_t size = revents ? stream_write(STDOUT_FILENO, bytes->data + outbox->sent,
	                                            bytes->size - outbox->sent)
	                             : 0;
	if (size <= 0)
		return size == 0 || errno == EAGAIN ? 0 : note_loss(outbox, err);
	outbox->sent += (size_t)size;
	if (outbox->sent == bytes->size) {
		buffer_free(bytes);
		outbox->sent = 0;
	} else if (outbox->sent > bytes->size / 2) { /* A slow reader may never catch up. */
		memmove(bytes->data, bytes->data + outbox->sent, bytes->size - outbox->sent);
		buffer_cut(bytes, bytes->size - outbox->sent);
		outbox->sent = 0;
	}
	return 0;
}

void server_report_trouble(struct pool *pool) {
	if (pool->trouble.code != ERROR_NONE)
		print_cause("requests run cold: ", &pool->trouble);
	pool->trouble.code = ERROR_NONE;
}
