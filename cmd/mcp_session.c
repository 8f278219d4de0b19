#include "mcp_session.h"

#include "base/io/file.h"
#include "base/text/text.h"
#include "janitor.h"
#include "mcp_content.h"
#include "service/session/client.h"
#include "session.h"

enum { DESCRIBE_TRIES = 5 };

static const char *keep(struct request *request, char *text) {
	strlist_adopt(&request->owned, text);
	return text;
}

static int check_options(const struct request *request, struct error *err) {
	if (request->service.warm == 0 && !request_preloads(request))
		return session_check_start(request, err);
	error_set(err, ERROR_USAGE, "--%s cannot be combined with --session",
	          request_preloads(request) ? "preload" : "warm");
	return error_hint(err, "leave it out: a session's sandbox stays started, and its interpreter "
	                       "keeps what it has imported");
}

/* The janitor comes first, so that there is no moment at which a kill would leave the session. */
static int make_private(struct mcp_session *session, struct request *request, struct error *err) {
	auto_result struct result fresh;
	result_start(&fresh);
	request->session.name = keep(request, xasprintf("mcp-%.12s", fresh.id));
	session->janitor = janitor_start(request->session.name, err);
	return session->janitor < 0 ? -1 : 0;
}

static int start_or_join(const struct request *request, bool joins_any, struct session_store *store,
                         struct error *err) {
	const char *name = request->session.name;
	if (joins_any && session_store_open(name, store, err) == 0)
		return 0;
	return session_start(name, request, err) < 0 ? -1 : session_store_open(name, store, err);
}

/* Returns the exit status, and appends what the session's worker printed. */
static int ask(struct session_store *store, struct client_call call, const struct buffer *input,
               struct buffer *output, struct error *err) {
	auto_close int in = file_open_holding(buffer_text(input), input->size);
	auto_close int out = file_open_nameless();
	if (in < 0 || out < 0)
		return error_host(err, "pass the call to the session");
	call.stdio[STDIN_FILENO] = in;
	call.stdio[STDOUT_FILENO] = out;
	call.stdio[STDERR_FILENO] = STDERR_FILENO;
	const int status = client_call(store, &call, err);
	if (status < 0 || store->lock >= 0)
		return status;
	if (lseek(out, 0, SEEK_SET) < 0 || file_read_all(out, SIZE_MAX, output) < 0)
		return error_host(err, "read the session's answer");
	if (text_starts_with(buffer_text(output), "[") && text_ends_with(output->data, "]"))
		return status;
	error_set(err, ERROR_HOST, "the session %s gave no answer", store->name);
	return error_hint(err,
	                  "if another version of agentrun started it, run agentrun session stop %s",
	                  store->name);
}

/* Only a running session knows its toolchains. Asking is not a command, so it does not start one
 * that has just gone idle. */
static int fetch_tools(struct session_store *store, bool is_private, struct buffer *tools,
                       struct error *err) {
	auto_strlist struct strlist words = { 0 };
	strlist_add(&words, is_private ? MCP_WORD_PRIVATE : "");
	const struct client_call call = { CONTROL_REVIEW, MCP_VERB_TOOLS, .words = words.items };
	for (int tries = 0; tries < DESCRIBE_TRIES; tries++) {
		if (client_start(store, err) < 0 || ask(store, call, &(struct buffer){ 0 }, tools, err) < 0)
			return -1;
		if (store->lock < 0)
			return 0;
		drop_fd(&store->lock);
	}
	return error_set(err, ERROR_HOST, "the session %s keeps stopping", store->name);
}

int mcp_session_open(struct mcp_session *session, struct request *request, bool joins_any,
                     struct buffer *tools, struct error *err) {
	auto_session_store struct session_store store = SESSION_STORE_INIT;
	auto_definition struct session_definition definition = { 0 };
	const bool is_private = !request->session.name;
	if (check_options(request, err) < 0 ||
	    (is_private && make_private(session, request, err) < 0) ||
	    start_or_join(request, joins_any, &store, err) < 0 ||
	    definition_read(&store, &definition, err) < 0)
		return -1;
	request->session.id = keep(request, xstrdup(definition.id));
	return fetch_tools(&store, is_private, tools, err);
}

/* A later session of the same name may allow more than this server's options do. */
static int reopen(const struct request *request, struct session_store *store, struct error *err) {
	auto_definition struct session_definition definition = { 0 };
	if (session_store_open(request->session.name, store, err) < 0 ||
	    definition_read(store, &definition, err) < 0) {
		if (store->folder >= 0 || err->errnum != ENOENT)
			return -1;
	} else if (text_equal(definition.id, request->session.id)) {
		return 0;
	}
	error_set(err, ERROR_HOST, "the session %s has been ended", request->session.name);
	return error_hint(err, "the user must start this server again");
}

int mcp_session_forward(const struct request *request, const struct job *job,
                        struct buffer *answer) {
	auto_session_store struct session_store store = SESSION_STORE_INIT;
	auto_strlist struct strlist words = { 0 };
	strlist_add(&words, job->label.request_id);
	if (request->service.answers_path)
		strlist_add(&words, request->service.answers_path);
	const struct client_call call = { CONTROL_COMMAND, MCP_VERB_CALL, .words = words.items };
	struct error err;
	const int status =
		reopen(request, &store, &err) < 0 ? -1 : ask(&store, call, &job->message, answer, &err);
	if (status >= 0)
		return status;
	buffer_free(answer);
	mcp_content_error(request, &err, answer);
	return EXIT_AGENTRUN_ERROR;
}

int mcp_session_close(struct mcp_session *session, struct error *err) {
	return session->janitor < 0 ? 0 : janitor_finish(take_fd(&session->janitor), err);
}
