/* mcp: a transport for the scheduler that serves the Model Context Protocol on standard input and
 * output. The command line is trusted, and no call can widen what it allows. */
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "base/io/stream.h"
#include "base/text/lines.h"
#include "base/text/text.h"
#include "commands.h"
#include "config/cmdline.h"
#include "config/settings.h"
#include "mcp_batch.h"
#include "mcp_content.h"
#include "mcp_describe.h"
#include "mcp_protocol.h"
#include "mcp_session.h"
#include "mcp_tools.h"
#include "print.h"
#include "server.h"
#include "session.h"

enum { RUNNING_MAX = 16, CALLS_MAX = 1024, BACKLOG_MAX = 128 << 20 };
enum { PROGRESS_BACKLOG_MAX = 64 << 10 };
#define PROGRESS_INTERVAL (2 * SECOND)

/* The context of a job: what is needed to answer its tools/call message. */
struct call {
	size_t message_size;
	bool is_modern;
	struct mcp_batch *batch;          /* NULL if the call came alone */
	int64_t accepted_at, progress_at; /* the second is INT64_MAX if there is no token */
	const char *progress_token;       /* as JSON, stored after `id` */
	char id[];                        /* as JSON */
};

struct server {
	struct request request;
	struct transport_ops transport;
	struct scheduler scheduler;
	struct mcp_session session;
	struct mcp_peer peer;
	struct lines lines;
};

static void answer(const struct mcp_message *message, const char *content, bool is_error,
                   struct buffer *out) {
	cJSON *result = json_object();
	json_put(result, "content", json_raw(content));
	json_put(result, "isError", json_bool(is_error));
	mcp_answer(message, result, out);
}

static int finish_call(void *context, struct queued_job *job, struct error *err) {
	(void)context, (void)err;
	struct call *call = job->context;
	auto_buffer struct buffer content = job->answer;
	job->answer = (struct buffer){ 0 };
	if (job->state == JOB_ANSWERED)
		answer(&(struct mcp_message){ .id = call->id, .is_modern = call->is_modern }, content.data,
		       job->summary.exit_status != EXIT_SUCCESS, &job->answer);
	else
		mcp_refuse(call->id, MCP_INTERNAL_ERROR,
		           job->fault ? job->fault->message : "The run's supervisor died", &job->answer);
	if (call->batch) {
		mcp_batch_add(call->batch, &job->answer);
		buffer_free(&job->answer);
		mcp_batch_release(call->batch, &job->answer);
		call->batch = NULL;
	}
	return 0;
}

static struct queued_job *find_call(const struct server *server, const char *id) {
	struct queued_job *job;
	TAILQ_FOREACH(job, &server->scheduler.queue.all, all_link)
		if (!job->is_cancelled && text_equal(((struct call *)job->context)->id, id))
			return job;
	return NULL;
}

/* Whether a message of that many bytes fits beside the calls that are not yet answered. */
static bool has_room_for_call(const struct server *server, size_t bytes) {
	const struct queued_job *job;
	size_t count = 0;
	TAILQ_FOREACH(job, &server->scheduler.queue.all, all_link) {
		count++;
		bytes += ((struct call *)job->context)->message_size;
	}
	return count < CALLS_MAX && bytes <= BACKLOG_MAX;
}

static void answer_error(struct server *server, const struct mcp_message *message,
                         const struct error *cause, struct buffer *out) {
	auto_buffer struct buffer content = { 0 };
	mcp_content_error(&server->request, cause, &content);
	answer(message, content.data, true, out);
}

static struct call *new_call(const struct mcp_message *message, size_t message_size) {
	const char *token = message->progress_token ?: "";
	const size_t id_size = strlen(message->id) + 1, token_size = strlen(token) + 1;
	const int64_t now = clock_now();
	struct call *call = xrealloc(NULL, 1, sizeof *call + id_size + token_size);
	*call = (struct call){ .message_size = message_size,
		                   .is_modern = message->is_modern,
		                   .accepted_at = now,
		                   .progress_at = *token ? now + PROGRESS_INTERVAL : INT64_MAX };
	memcpy(call->id, message->id, id_size);
	call->progress_token = memcpy(call->id + id_size, token, token_size);
	return call;
}

/* Takes over `text`. */
static void add_call(struct server *server, const struct mcp_message *message, struct buffer *text,
                     struct mcp_batch *batch) {
	const char *id = json_string(json_member(message->root, "id")) ?: message->id;
	struct call *call = new_call(message, text->size);
	struct queued_job job = { .job.message = *text, .context = call };
	*text = (struct buffer){ 0 };
	if ((call->batch = batch))
		batch->holders++;
	if (strlen(id) <= REQUEST_ID_MAX)
		snprintf(job.job.label.request_id, sizeof job.job.label.request_id, "%s", id);
	queue_add(&server->scheduler.queue, &job);
}

/* Returns false if it has answered the call instead. */
static bool admit_call(struct server *server, const struct mcp_message *message, size_t size,
                       struct buffer *out) {
	const bool has_session = server->request.session.name != NULL;
	const struct mcp_tool *tool = mcp_tools_find(message->tool, has_session);
	struct error cause;
	if (!tool)
		mcp_refuse(message->id, MCP_INVALID_PARAMS, "Unknown tool; tools/list names them", out);
	else if (find_call(server, message->id))
		mcp_refuse(message->id, MCP_INVALID_REQUEST, "A call with that id is under way", out);
	else if (!has_room_for_call(server, size))
		mcp_refuse(message->id, MCP_INTERNAL_ERROR, "Too many calls are waiting; try again later",
		           out);
	else if (mcp_tools_check(tool, message->arguments, &cause) < 0)
		answer_error(server, message, &cause, out);
	else
		return true;
	return false;
}

static void cancel_call(struct server *server, struct queued_job *job) {
	struct call *call = job->context;
	if (call->batch)
		mcp_batch_release(call->batch, &server->scheduler.outbox);
	call->batch = NULL;
	scheduler_cancel(&server->scheduler, job);
}

static void handle_message(struct server *server, struct buffer *text, struct mcp_batch *batch,
                           struct buffer *out) {
	struct mcp_message message;
	const enum mcp_action action = mcp_receive(text, &server->peer, &message, out);
	if (action == MCP_CALL && admit_call(server, &message, text->size, out))
		add_call(server, &message, text, batch);
	else if (action == MCP_CANCEL && find_call(server, message.id))
		cancel_call(server, find_call(server, message.id));
	mcp_message_free(&message);
}

static void handle_batch(struct server *server, const struct strlist *messages) {
	struct mcp_batch *batch = mcp_batch_create();
	for (size_t i = 0; i < messages->count; i++) {
		auto_buffer struct buffer text = { 0 }, reply = { 0 };
		buffer_add_text(&text, messages->items[i]);
		handle_message(server, &text, batch, &reply);
		mcp_batch_add(batch, &reply);
	}
	mcp_batch_release(batch, &server->scheduler.outbox);
}

static void handle_line(struct server *server) {
	struct buffer *line = &server->lines.line, *out = &server->scheduler.outbox;
	auto_strlist struct strlist messages = { 0 };
	if (server->lines.is_too_long)
		mcp_refuse_unknown(&server->peer, MCP_INVALID_REQUEST,
		                   "The message is over the limit of 32 MiB", out);
	if (lines_is_blank(line))
		return;
	if (mcp_split_batch(line, &messages))
		handle_batch(server, &messages);
	else
		handle_message(server, line, NULL, out);
}

static int read_input(void *context, struct error *err) {
	(void)err;
	struct server *server = context;
	char chunk[65536];
	ssize_t size = stream_read(STDIN_FILENO, chunk, sizeof chunk);
	if (size == 0 || (size < 0 && errno != EAGAIN)) {
		server->scheduler.input = -1;
		chunk[0] = '\n'; /* The last line may have no newline. */
		size = 1;
	}
	for (ssize_t at = 0; at < size;) {
		at += (ssize_t)lines_take(&server->lines, chunk + at, (size_t)(size - at));
		if (server->lines.is_whole)
			handle_line(server);
	}
	return 0;
}

/* Progress is the seconds since the call came. A job leaves the queue when its answer enters the
 * outbox, so none can follow the answer. Returns when the next is due. */
static int64_t send_progress(struct scheduler *scheduler) {
	const int64_t now = clock_now();
	int64_t next_due = INT64_MAX;
	const struct queued_job *job;
	TAILQ_FOREACH(job, &scheduler->queue.all, all_link) {
		struct call *call = job->context;
		if (scheduler->outbox.size - scheduler->sent > PROGRESS_BACKLOG_MAX)
			break; /* The loop comes back here when the client reads. */
		if (job->is_cancelled)
			continue;
		if (call->progress_at <= now) {
			mcp_notify_progress(call->progress_token,
			                    (uint64_t)((now - call->accepted_at) / SECOND),
			                    job->state == JOB_WAITING ? "Waiting for other calls" : "Running",
			                    &scheduler->outbox);
			call->progress_at = now + PROGRESS_INTERVAL;
		}
		next_due = MIN(next_due, call->progress_at);
	}
	return next_due;
}

static int64_t report(void *context) {
	struct server *server = context;
	server_report_warm_error(&server->scheduler.pool);
	return send_progress(&server->scheduler);
}

static const struct transport_ops transport = {
	.service = { .find_request = mcp_tools_arguments, .answer = mcp_content_answer },
	.max_unsent = BACKLOG_MAX,
	/* A full queue refuses calls but goes on reading, since the client may cancel one. */
	.max_waiting = SIZE_MAX,
	.max_waiting_bytes = SIZE_MAX,
	.read = read_input,
	.finish = finish_call,
	.report = report,
};

static int serve(struct server *server) {
	struct error err;
	const int outcome = scheduler_run(&server->scheduler, &err);
	scheduler_stop_jobs(&server->scheduler);
	if (cancel_signal())
		return EXIT_SIGNALED + cancel_signal();
	if (outcome == 0 || server->scheduler.is_output_closed)
		return EXIT_SUCCESS;
	print_error(&err);
	return EXIT_AGENTRUN_ERROR;
}

static int describe_runs(struct server *server, struct error *err) {
	const struct session_options *session = &server->request.session;
	auto_request struct request trial = request_copy(&server->request);
	if (session->from || session->idle_ms) {
		error_set(err, ERROR_USAGE, "--%s needs a session", session->from ? "from" : "idle");
		return error_hint(err, "add --session, with or without a NAME");
	}
	if (settings_for_trial(&trial, err) < 0)
		return -1;
	mcp_describe(&trial, NULL, &server->peer.tools);
	return 0;
}

static int open_server(struct server *server, struct cmdline_session wanted, struct error *err) {
	struct request *request = &server->request;
	if (server_check_options(request, "language code cases stdin save inline-files result", err) <
	        0 ||
	    (wanted.is_given ? mcp_session_open(&server->session, request, wanted.is_alone,
	                                        &server->peer.tools, err)
	                     : describe_runs(server, err)) < 0)
		return -1;
	print_warnings(&request->warnings);
	/* Only now, so that a session has the same options as one from `session start`. */
	mcp_content_configure(request);
	server->transport.service.forward = wanted.is_given ? mcp_session_forward : NULL;
	server->scheduler.max_jobs = RUNNING_MAX;
	return scheduler_start(&server->scheduler, request, err);
}

int command_mcp(char *const *words) {
	struct server server = { .request = REQUEST_INIT,
		                     .transport = transport,
		                     .session = MCP_SESSION_INIT,
		                     .lines.limit = JOB_MESSAGE_MAX };
	const struct cmdline_session wanted = cmdline_find_mcp_session(words);
	enum cmdline_action action;
	struct error err;
	int status = EXIT_AGENTRUN_ERROR;
	scheduler_init(&server.scheduler, &server.transport, &server);
	server.request.service.name = "mcp";
	server.request.default_policy = wanted.is_given ? SESSION_POLICY : NULL;
	const int outcome = cmdline_parse_options(words, &server.request, &action, &err);
	if (action != CMDLINE_RUN) {
		status = action == CMDLINE_HELP ? command_help() : command_version();
	} else if (outcome < 0 || open_server(&server, wanted, &err) < 0) {
		print_error(&err);
	} else {
		status = serve(&server);
	}
	scheduler_free(&server.scheduler);
	if (mcp_session_close(&server.session, &err) < 0) {
		print_error(&err);
		status = status ?: EXIT_AGENTRUN_ERROR;
	}
	buffer_free(&server.lines.line);
	buffer_free(&server.peer.tools);
	request_free(&server.request);
	return status;
}
