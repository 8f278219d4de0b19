/* mcp: serves the Model Context Protocol on standard input and output. One poll loop; each call
 * runs in a worker. The command line is trusted, and locks every call. */
#include <stdio.h>
#include <string.h>

#include "base/cancel.h"
#include "base/io/stream.h"
#include "base/text/lines.h"
#include "base/text/text.h"
#include "commands.h"
#include "config/cmdline.h"
#include "mcp_protocol.h"
#include "mcp_tools.h"
#include "print.h"
#include "server.h"

enum { RUNNING_MAX = 16, CALLS_MAX = 1024, BACKLOG_MAX = 128 << 20 };
enum { SLOT_INPUT, SLOT_OUTPUT, SLOT_WORKERS };

struct call {
	struct mcp_message message;
	struct job job;
	struct worker worker; /* none while it waits its turn */
	bool is_cancelled;
};

struct server {
	struct request request;
	struct pool pool;
	char *tools;
	struct lines lines;
	bool has_input;
	struct outbox out;
	struct call *calls; /* the running ones first, in order of arrival */
	size_t count, running;
};

static const cJSON *find_arguments(const cJSON *message) {
	return json_member(json_member(message, "params"), "arguments");
}

static void answer(struct server *server, const struct mcp_message *message, const char *content,
                   bool is_error) {
	cJSON *result = json_object();
	json_put(result, "content", json_raw(content));
	json_put(result, "isError", json_bool(is_error));
	mcp_answer(message, result, &server->out.bytes);
}

static void remove_call(struct server *server, struct call *call) {
	mcp_message_free(&call->message);
	buffer_free(&call->job.message);
	memmove(call, call + 1, (size_t)(server->calls + --server->count - call) * sizeof *call);
}

static void start_calls(struct server *server) {
	while (server->running < server->count && server->running < RUNNING_MAX) {
		struct call *call = &server->calls[server->running];
		struct error err;
		if (pool_assign(&server->pool, &call->job, &call->worker, &err) == 0) {
			server->running++;
		} else {
			mcp_refuse(call->message.id, MCP_INTERNAL_ERROR, err.message, &server->out.bytes);
			remove_call(server, call);
		}
	}
}

static void finish_call(struct server *server, struct call *call) {
	auto_buffer struct buffer content = { 0 };
	struct result_summary summary;
	if (pool_finish_worker(&call->worker, &summary, &content) && !call->is_cancelled)
		answer(server, &call->message, content.data, summary.exit_status != EXIT_SUCCESS);
	else if (!call->is_cancelled)
		mcp_refuse(call->message.id, MCP_INTERNAL_ERROR, "The run's supervisor died",
		           &server->out.bytes);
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
	pool_cancel_worker(&call->worker);
	if (call->worker.pid == 0)
		remove_call(server, call);
}

static void answer_misuse(struct server *server, const struct mcp_message *message,
                          const struct error *cause) {
	auto_buffer struct buffer content = { 0 };
	auto_result struct result result;
	result_start(&result);
	result.error = *cause;
	mcp_tools_answer(&server->request, &result, &content);
	answer(server, message, content.data, true);
}

static void add_call(struct server *server, struct mcp_message *message) {
	const char *id = json_string(json_member(message->root, "id")) ?: message->id;
	server->calls = xgrow(server->calls, server->count, sizeof *server->calls);
	struct call *call = &server->calls[server->count++];
	*call = (struct call){ *message, .job.message = server->lines.line };
	if (strlen(id) <= REQUEST_ID_MAX)
		snprintf(call->job.label.request_id, sizeof call->job.label.request_id, "%s", id);
	*message = (struct mcp_message){ 0 };
	server->lines.line = (struct buffer){ 0 };
}

static void accept_call(struct server *server, struct mcp_message *message) {
	struct error cause;
	size_t backlog = server->lines.line.size;
	for (size_t i = 0; i < server->count; i++)
		backlog += server->calls[i].job.message.size;
	if (find_call(server, message->id)) {
		mcp_refuse(message->id, MCP_INVALID_REQUEST, "A call with that id is under way",
		           &server->out.bytes);
	} else if (server->count == CALLS_MAX || backlog > BACKLOG_MAX) {
		mcp_refuse(message->id, MCP_INTERNAL_ERROR, "Too many calls are waiting; try again later",
		           &server->out.bytes);
	} else if (mcp_tools_check(message->tool, message->arguments, &cause) < 0) {
		answer_misuse(server, message, &cause);
	} else {
		add_call(server, message);
	}
}

static void take_line(struct server *server) {
	const struct buffer *line = &server->lines.line;
	struct mcp_message message;
	if (server->lines.is_too_long)
		mcp_refuse(NULL, MCP_INVALID_REQUEST, "The message is over the limit of 32 MiB",
		           &server->out.bytes);
	if (lines_is_blank(line))
		return;
	const enum mcp_duty duty = mcp_receive(line, server->tools, &message, &server->out.bytes);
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

/* A client that does not read slows its own calls. */
static int take_turn(struct server *server, struct error *err) {
	const size_t spares = SLOT_WORKERS + server->running, count = spares + server->pool.spare_count;
	const bool has_room = server->out.bytes.size < BACKLOG_MAX;
	auto_free struct pollfd *slots = xrealloc(NULL, count, sizeof *slots);
	slots[SLOT_INPUT] =
		(struct pollfd){ server->has_input && has_room ? STDIN_FILENO : -1, POLLIN, 0 };
	slots[SLOT_OUTPUT] = server_output_interest(&server->out);
	for (size_t i = 0; i < server->running; i++)
		slots[SLOT_WORKERS + i] = (struct pollfd){ server->calls[i].worker.socket, POLLIN, 0 };
	pool_interest(&server->pool, slots + spares);
	if (poll(slots, count, SERVER_RECHECK_MS) < 0)
		return errno == EINTR ? 0 : error_host(err, "wait for the calls");
	pool_handle_events(&server->pool, slots + spares);
	for (size_t i = server->running; i-- > 0;)
		if (slots[SLOT_WORKERS + i].revents && !pool_read_worker(&server->calls[i].worker))
			finish_call(server, &server->calls[i]);
	if (slots[SLOT_INPUT].revents)
		read_input(server);
	if (server->out.bytes.size < BACKLOG_MAX)
		start_calls(server);
	if (server->has_input)
		pool_refill(&server->pool);
	server_report_trouble(&server->pool);
	return server_write(&server->out, slots[SLOT_OUTPUT].revents, err);
}

/* At the end of the input, the calls that are under way are still answered. */
static int serve(struct server *server) {
	struct error err;
	int outcome = 0;
	while (outcome == 0 && !cancel_signal() &&
	       (server->has_input || server->count > 0 || server->out.bytes.size > 0))
		outcome = take_turn(server, &err);
	for (size_t i = server->count; i-- > 0;)
		cancel_call(server, &server->calls[i]);
	while (server->running > 0)
		finish_call(server, server->calls);
	if (cancel_signal())
		return EXIT_SIGNALED + cancel_signal();
	if (outcome == 0 || server->out.is_unwanted)
		return EXIT_SUCCESS;
	print_error(&err);
	return EXIT_AGENTRUN_ERROR;
}

static int open_server(struct server *server, struct error *err) {
	static const struct service service = { find_arguments, mcp_tools_answer };
	if (server_check_options(&server->request, "language code stdin save inline-files result",
	                         err) < 0)
		return -1;
	mcp_tools_fit(&server->request);
	auto_json cJSON *tools = mcp_tools_describe(&server->request, err);
	if (!tools)
		return -1;
	server->tools = json_print(tools, false);
	return pool_start(&server->pool, &server->request, &service, err);
}

int command_mcp(char *const *words) {
	struct server server = { .request = REQUEST_INIT,
		                     .lines.limit = JOB_MESSAGE_MAX,
		                     .has_input = true };
	enum cmdline_wish wish;
	struct error err;
	int status = EXIT_AGENTRUN_ERROR;
	server.request.service.name = "mcp";
	const int outcome = cmdline_parse_options(words, &server.request, &wish, &err);
	if (wish != WISH_RUN) {
		status = wish == WISH_HELP ? command_help() : command_version();
	} else if (outcome < 0 || open_server(&server, &err) < 0) {
		print_error(&err);
	} else {
		status = serve(&server);
	}
	pool_stop(&server.pool);
	buffer_free(&server.lines.line);
	buffer_free(&server.out.bytes);
	free(server.tools);
	free(server.calls);
	request_free(&server.request);
	return status;
}
