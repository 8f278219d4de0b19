/* mcp: serves the Model Context Protocol on standard input and output. One poll loop; each call
 * runs in a worker. The command line is trusted, and locks every call. */
#include <poll.h>
#include <string.h>

#include "base/cancel.h"
#include "base/lines.h"
#include "base/stream.h"
#include "base/text.h"
#include "commands.h"
#include "mcp_protocol.h"
#include "mcp_tools.h"
#include "print.h"
#include "request/cmdline.h"
#include "request/options.h"
#include "worker.h"

enum { MESSAGE_MAX = 32 << 20, RUNNING_MAX = 16, CALLS_MAX = 1024, BACKLOG_MAX = 128 << 20 };
enum { RECHECK_MS = 500 }; /* A signal may come just before the poll. */

struct call {
	struct request *request;
	struct mcp_message message;
	size_t size;
	struct worker worker; /* none while it waits its turn */
	bool is_cancelled;
};

struct server {
	struct request request;
	struct buffer tools;
	struct lines lines;
	bool has_input;
	struct buffer out;
	size_t sent;
	struct call *calls; /* the running ones first, in order of arrival */
	size_t count, running;
};

static void run_call(void *context, struct buffer *answer) {
	const struct call *call = context;
	const struct mcp_message *message = &call->message;
	const char *id = json_string(json_member(message->root, "id")) ?: message->id;
	struct error too_long;
	if (!call->request->request_id && !json_member(message->arguments, "request_id"))
		option_apply(option_by_name("request-id"), call->request, id, &too_long);
	mcp_answer(message, mcp_tools_call(call->request, message->tool, message->arguments), answer);
}

static void remove_call(struct server *server, struct call *call) {
	mcp_message_free(&call->message);
	buffer_free(&call->worker.answer);
	memmove(call, call + 1, (size_t)(server->calls + --server->count - call) * sizeof *call);
}

static void start_calls(struct server *server) {
	while (server->running < server->count && server->running < RUNNING_MAX) {
		struct call *call = &server->calls[server->running];
		struct error err;
		if (worker_start(&call->worker, run_call, call, &err) == 0) {
			server->running++;
		} else {
			mcp_refuse(call->message.id, MCP_INTERNAL_ERROR, err.message, &server->out);
			remove_call(server, call);
		}
	}
}

static void finish_call(struct server *server, struct call *call) {
	const bool is_whole = worker_finish(&call->worker);
	if (is_whole && !call->is_cancelled)
		buffer_add(&server->out, call->worker.answer.data, call->worker.answer.size);
	else if (!call->is_cancelled)
		mcp_refuse(call->message.id, MCP_INTERNAL_ERROR, "The run's supervisor died", &server->out);
	remove_call(server, call);
	server->running--;
}

static struct call *find_call(const struct server *server, const char *id) {
	for (size_t i = 0; i < server->count; i++)
		if (!server->calls[i].is_cancelled && text_equal(server->calls[i].message.id, id))
			return &server->calls[i];
	return NULL;
}

static void cancel_call(struct server *server, struct call *call) {
	call->is_cancelled = true;
	worker_cancel(&call->worker);
	if (call->worker.pid == 0)
		remove_call(server, call);
}

static void accept_call(struct server *server, struct mcp_message *message) {
	size_t backlog = server->lines.line.size;
	for (size_t i = 0; i < server->count; i++)
		backlog += server->calls[i].size;
	if (find_call(server, message->id)) {
		mcp_refuse(message->id, MCP_INVALID_REQUEST, "A call with that id is under way",
		           &server->out);
	} else if (server->count == CALLS_MAX || backlog > BACKLOG_MAX) {
		mcp_refuse(message->id, MCP_INTERNAL_ERROR, "Too many calls are waiting; try again later",
		           &server->out);
	} else {
		server->calls = xgrow(server->calls, server->count, sizeof *server->calls);
		server->calls[server->count++] =
			(struct call){ &server->request, *message, .size = server->lines.line.size };
		*message = (struct mcp_message){ 0 };
	}
}

static void take_line(struct server *server) {
	const struct buffer *line = &server->lines.line;
	struct mcp_message message;
	if (server->lines.is_too_long)
		mcp_refuse(NULL, MCP_INVALID_REQUEST, "The message is over the limit of 32 MiB",
		           &server->out);
	if (strspn(buffer_text(line), " \t\r") == line->size)
		return;
	const enum mcp_duty duty = mcp_receive(line, server->tools.data, &message, &server->out);
	if (duty == MCP_CALL)
		accept_call(server, &message);
	else if (duty == MCP_CANCEL && find_call(server, message.id))
		cancel_call(server, find_call(server, message.id));
	mcp_message_free(&message);
}

static void read_input(struct server *server) {
	char chunk[65536];
	ssize_t size = stream_read(STDIN_FILENO, chunk, sizeof chunk);
	if (size == 0 || (size < 0 && errno != EAGAIN)) {
		server->has_input = false;
		chunk[0] = '\n'; /* The last line may lack its own. */
		size = 1;
	}
	for (ssize_t at = 0; at < size;) {
		at += (ssize_t)lines_take(&server->lines, chunk + at, (size_t)(size - at));
		if (server->lines.is_whole)
			take_line(server);
	}
}

/* False once the client is gone. */
static bool write_output(struct server *server) {
	const ssize_t size = stream_write(STDOUT_FILENO, server->out.data + server->sent,
	                                  server->out.size - server->sent);
	server->sent += size > 0 ? (size_t)size : 0;
	if (server->sent == server->out.size) {
		buffer_free(&server->out);
		server->sent = 0;
	}
	return size >= 0 || errno == EAGAIN;
}

/* A client that does not read slows its own calls. False once it is gone. */
static bool take_turn(struct server *server) {
	const bool has_room = server->out.size < BACKLOG_MAX;
	struct pollfd slots[2 + RUNNING_MAX] = {
		{ server->has_input && has_room ? STDIN_FILENO : -1, POLLIN, 0 },
		{ STDOUT_FILENO, server->out.size > 0 ? POLLOUT : 0, 0 },
	};
	for (size_t i = 0; i < server->running; i++)
		slots[2 + i] = (struct pollfd){ server->calls[i].worker.pipe, POLLIN, 0 };
	if (poll(slots, 2 + server->running, RECHECK_MS) < 0)
		return errno == EINTR;
	for (size_t i = server->running; i-- > 0;)
		if (slots[2 + i].revents && !worker_read(&server->calls[i].worker))
			finish_call(server, &server->calls[i]);
	if (slots[0].revents)
		read_input(server);
	if (server->out.size < BACKLOG_MAX)
		start_calls(server);
	return !slots[1].revents || (slots[1].revents == POLLOUT && write_output(server));
}

/* At the end of the input, the calls that are under way are still answered. */
static void serve(struct server *server) {
	while ((server->has_input || server->count > 0 || server->out.size > 0) && !cancel_signal() &&
	       take_turn(server))
		;
	for (size_t i = server->count; i-- > 0;)
		cancel_call(server, &server->calls[i]);
	while (server->running > 0)
		finish_call(server, server->calls);
}

static void describe_tools(void *context, struct buffer *answer) {
	struct error err;
	auto_json cJSON *tools = mcp_tools_describe(context, &err);
	auto_free char *text = tools ? json_print(tools, false) : NULL;
	if (text)
		buffer_add_text(answer, text);
	else
		print_error(&err);
}

static int check_options(const struct request *request, struct error *err) {
	static const char *const unfit[] = { "language", "code",         "stdin",
		                                 "save",     "inline-files", "result" };
	const char *name = request->format == FORMAT_RAW ? "format raw" : NULL;
	for (size_t i = 0; i < COUNT_OF(unfit); i++) {
		auto_strlist struct strlist values = { 0 };
		option_values(option_by_name(unfit[i]), request, &values);
		name = values.count > 0 ? unfit[i] : name;
	}
	if (!name)
		return 0;
	error_set(err, ERROR_USAGE, "agentrun mcp cannot take --%s, which is for a single run", name);
	return error_hint(err, "leave it out; --audit-log FILE keeps every call's result");
}

int command_mcp(char *const *words) {
	struct server server = { .request = REQUEST_INIT,
		                     .lines.limit = MESSAGE_MAX,
		                     .has_input = true };
	struct worker describer = { 0 };
	enum cmdline_wish wish;
	struct error err;
	const int outcome = cmdline_parse_options(words, &server.request, &wish, &err);
	int status = EXIT_AGENTRUN_ERROR;
	if (wish != WISH_RUN) {
		status = wish == WISH_HELP ? command_help() : command_version();
	} else if (outcome < 0 || check_options(&server.request, &err) < 0 ||
	           worker_start(&describer, describe_tools, &server.request, &err) < 0) {
		print_error(&err);
	} else if (worker_finish(&describer) && describer.answer.size > 0) {
		server.tools = describer.answer;
		serve(&server);
		status = cancel_signal() ? EXIT_SIGNALED + cancel_signal() : EXIT_SUCCESS;
	}
	buffer_free(&describer.answer);
	buffer_free(&server.lines.line);
	buffer_free(&server.out);
	free(server.calls);
	request_free(&server.request);
	return status;
}
