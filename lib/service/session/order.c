#include "service/session/order.h"

#include <string.h>

#include "base/io/file.h"

static void put_text(struct buffer *out, const char *text) {
	buffer_add(out, text, strlen(text) + 1);
}

static void put_list(struct buffer *out, const struct strlist *list) {
	for (size_t i = 0; i < list->count; i++)
		put_text(out, list->items[i]);
}

static void take(const char **at, void *into, size_t size) {
	memcpy(into, *at, size);
	*at += size;
}

static char *take_text(const char **at) {
	char *text = xstrdup(*at);
	*at += strlen(text) + 1;
	return text;
}

/* `list` has crossed as bytes, so only its count is valid. */
static void take_list(const char **at, struct strlist *list) {
	const size_t count = list->count;
	*list = (struct strlist){ 0 };
	while (list->count < count)
		strlist_adopt(list, take_text(at));
}

static int send_file(int socket, const struct buffer *bytes, struct error *err) {
	auto_fd_list struct fd_list file = { { file_open_holding(bytes->data, bytes->size) }, 1 };
	if (file.fds[0] < 0)
		return error_host(err, "write a message between the session's processes");
	return channel_send(socket, &(struct message){ .kind = MESSAGE_ORDER }, &file, err);
}

static int load_file(int file, struct buffer *bytes, struct error *err) {
	struct stat info;
	if (fstat(file, &info) == 0) {
		buffer_reserve(bytes, (size_t)info.st_size);
		if (info.st_size > 0 && file_read_exactly(file, bytes->data, (size_t)info.st_size, 0) == 0)
			return 0;
	}
	error_host(err, "read a message between the session's processes");
	return -1;
}

int order_read(int file, struct order *order, struct error *err) {
	auto_buffer struct buffer bytes = { 0 };
	if (load_file(file, &bytes, err) < 0)
		return -1;
	const char *at = bytes.data;
	take(&at, order, sizeof *order);
	take_list(&at, &order->paths);
	take_list(&at, &order->trusted);
	take_list(&at, &order->guarded);
	take_list(&at, &order->label);
	return 0;
}

static void put_report(struct buffer *out, const struct sandbox_report *report) {
	const struct egress_log *egress = report->egress;
	for (size_t i = 0; i < report->denied.count; i++) {
		buffer_add(out, &report->denied.items[i], sizeof(struct denial));
		put_text(out, report->denied.items[i].what);
	}
	if (!egress)
		return;
	buffer_add(out, egress, offsetof(struct egress_log, allowed));
	buffer_add(out, egress->allowed, egress->allowed_count * sizeof(struct attempt));
	buffer_add(out, egress->refused, egress->refused_count * sizeof(struct attempt));
}

static void take_report(const char **at, struct sandbox_report *report) {
	report->denied.items = xrealloc(NULL, report->denied.count, sizeof(struct denial));
	for (size_t i = 0; i < report->denied.count; i++) {
		take(at, &report->denied.items[i], sizeof(struct denial));
		report->denied.items[i].what = take_text(at);
	}
	if (!report->egress)
		return;
	struct egress_log *egress = report->egress = egress_log_create();
	take(at, egress, offsetof(struct egress_log, allowed));
	take(at, egress->allowed, egress->allowed_count * sizeof(struct attempt));
	take(at, egress->refused, egress->refused_count * sizeof(struct attempt));
}

int order_reply(int worker, const struct answer *answer, struct error *err) {
	const struct change_set *set = &answer->changes;
	auto_buffer struct buffer bytes = { 0 };
	buffer_add(&bytes, answer, sizeof *answer);
	put_list(&bytes, &answer->hints);
	put_list(&bytes, &answer->conflicts);
	put_report(&bytes, &answer->report);
	for (const struct change *change = set->items; change < set->items + set->count; change++) {
		put_text(&bytes, change->path);
		buffer_add(&bytes, change, sizeof *change);
		put_text(&bytes, change->link ?: "");
	}
	return send_file(worker, &bytes, err);
}

static void take_answer(const char *at, struct answer *answer) {
	take(&at, answer, sizeof *answer);
	const size_t count = answer->changes.count;
	answer->changes = CHANGE_SET_INIT;
	take_list(&at, &answer->hints);
	take_list(&at, &answer->conflicts);
	take_report(&at, &answer->report);
	while (answer->changes.count < count) {
		struct change *change = changes_add(&answer->changes, at);
		char *path = change->path;
		at += strlen(path) + 1;
		take(&at, change, sizeof *change);
		auto_free char *link = take_text(&at);
		change->path = path;
		change->link = change->link ? xstrdup(link) : NULL;
		change->replacement = 0;
	}
}

void order_ask(int supervisor, const struct order *order, struct answer *answer) {
	auto_buffer struct buffer sent = { 0 }, received = { 0 };
	auto_fd_list struct fd_list file = { .fds = { -1 } };
	struct error *err = &answer->error;
	struct message message;
	buffer_add(&sent, order, sizeof *order);
	put_list(&sent, &order->paths);
	put_list(&sent, &order->trusted);
	put_list(&sent, &order->guarded);
	put_list(&sent, &order->label);
	if (send_file(supervisor, &sent, err) == 0 &&
	    channel_receive(supervisor, &message, &file, err) == 0 &&
	    load_file(file.fds[0], &received, err) == 0) {
		take_answer(received.data, answer);
	} else if (err->errnum == EPIPE) {
		error_set(err, ERROR_HOST, "the session was stopped meanwhile");
		error_hint(err, "its files are kept; agentrun session diff shows them");
	}
}

void order_free(struct order *order) {
	strlist_free(&order->paths);
	strlist_free(&order->trusted);
	strlist_free(&order->guarded);
	strlist_free(&order->label);
}

void answer_free(struct answer *answer) {
	changes_free(&answer->changes);
	strlist_free(&answer->hints);
	strlist_free(&answer->conflicts);
	for (size_t i = 0; i < answer->report.denied.count; i++)
		free(answer->report.denied.items[i].what);
	free(answer->report.denied.items);
	egress_log_free(answer->report.egress);
}
