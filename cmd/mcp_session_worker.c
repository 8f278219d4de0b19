/* Serves a call of mcp --session. Runs in: a session's worker. A model wrote the message, so it is
 * treated like options after --locked. */
#include "base/io/file.h"
#include "base/text/json_read.h"
#include "base/text/text.h"
#include "config/program/language.h"
#include "config/settings.h"
#include "mcp_describe.h"
#include "mcp_files.h"
#include "mcp_session.h"
#include "service/session/command.h"

/* `repl` is no key of a request, so it is taken out first. */
static int plan_run(const cJSON *arguments, struct request *request, struct error *err) {
	auto_json cJSON *object = xcheck(cJSON_Duplicate(arguments, true));
	auto_json cJSON *repl = cJSON_DetachItemFromObjectCaseSensitive(object, "repl");
	if (repl && !cJSON_IsBool(repl) && !cJSON_IsNull(repl))
		return error_set(err, ERROR_USAGE, "\"repl\" must be true or false");
	if (settings_from_request(request, object, err) < 0)
		return -1;
	const char *language =
		request->language ? language_name(&request->policy, request->language) : NULL;
	request->session.repl =
		!cJSON_IsFalse(repl) && language && text_has_word("python node", " ", language);
	if (request->format == FORMAT_TEXT)
		return 0;
	error_set(err, ERROR_USAGE, "a request cannot choose the format of its answer");
	return error_hint(err, "leave \"format\" out");
}

static int plan(struct request *request, struct mcp_file_call *file_call, struct error *err) {
	auto_buffer struct buffer text = { 0 };
	size_t fault_at;
	if (file_read_all(STDIN_FILENO, JOB_MESSAGE_MAX, &text) < 0)
		return error_host(err, "read the call");
	auto_json cJSON *message = json_read(&text, JSON_MESSAGE, &fault_at, err);
	const cJSON *name = json_member(json_member(message, "params"), "name");
	const cJSON *arguments = mcp_tools_arguments(message, &request->warnings);
	const struct mcp_tool *tool = mcp_tools_find(json_string(name), true);
	if (!tool) /* The server has checked the call, but may be a newer build. */
		return error_set(err, ERROR_USAGE, "the session has no such tool");
	if (mcp_tools_check(tool, arguments, err) < 0)
		return -1;
	return tool->is_for_files ? mcp_files_plan(tool, arguments, request, file_call, err)
	                          : plan_run(arguments, request, err);
}

/* The exit frees what this leaves. */
static int call(struct session *session, const char *request_id, struct buffer *answer) {
	static struct result result;
	static struct mcp_extras extras;
	struct request *request = &session->request;
	struct mcp_file_call file_call = { 0 };
	struct error err;
	result_start(&result);
	session_command_begin(session, &result);
	mcp_content_configure(request);
	const bool is_planned = plan(request, &file_call, &err) == 0;
	if (!request->request_id && *request_id)
		request->request_id = request_id;
	if (is_planned && session_command_prepare(session, &err) == 0)
		session_command_execute(session, &result);
	else
		result_fail(&result, &err);
	if (mcp_tools[file_call.kind].is_for_files)
		mcp_files_present(&file_call, &result, &extras);
	mcp_content_with(request, &result, &extras, answer);
	return result_exit_status(&result);
}

int mcp_session_serve(struct session *session, char *const *words) {
	auto_buffer struct buffer answer = { 0 };
	int status = EXIT_SUCCESS;
	if (text_equal(words[0], MCP_VERB_TOOLS)) {
		const struct mcp_session_facts facts = { session->definition.idle_ms,
			                                     text_equal(words[1] ?: "", MCP_WORD_PRIVATE) };
		mcp_describe(&session->request, &facts, &answer);
	} else if (words[1]) {
		session->request.service.answers_path = words[2];
		status = call(session, words[1], &answer);
	}
	if (file_write_all(STDOUT_FILENO, answer.data, answer.size) == 0)
		return status;
	(void)!ftruncate(STDOUT_FILENO, 0); /* Half an answer would not be JSON. */
	return EXIT_AGENTRUN_ERROR;
}
