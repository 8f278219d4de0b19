/* session: starts, lists, stops and ends sessions, and hands every other call to a session. */
#include "session.h"

#include <string.h>
#include <sys/param.h>

#include "base/cancel.h"
#include "base/text/escape.h"
#include "base/text/text.h"
#include "commands.h"
#include "config/cmdline.h"
#include "config/options.h"
#include "mcp_session.h"
#include "print.h"

#include "service/session/client.h"
#include "service/session/supervisor.h"

static const char usage[] =
	"write agentrun session start|diff|apply|revert|stop|end NAME, or agentrun session list";

static int print_done(const char *name, const char *key, bool value) {
	auto_json cJSON *root = json_object();
	json_put(root, "schema", json_count(1));
	json_put(root, "status", json_text("ok"));
	json_put(root, "name", json_text(name));
	json_put(root, key, json_bool(value));
	return print_report(root);
}

static int refuse_word(const char *verb, const char *stray, const char *form, struct error *err) {
	if (stray)
		error_set(err, ERROR_USAGE, "session %s does not understand %.100s", verb, stray);
	else
		error_set(err, ERROR_USAGE, "session %s needs the session's name", verb);
	return error_hint(err, "write agentrun session %s %s", verb, form);
}

/* Takes the other session's options. Any besides --from and --idle would contradict them. */
static int define_like(const struct request *request, struct session_store *original,
                       struct session_definition *definition, struct error *err) {
	auto_request struct request plain = REQUEST_INIT;
	auto_definition struct session_definition given = { 0 }, defaults = { 0 };
	enum cmdline_action action;
	plain.default_policy = request->default_policy;
	if (cmdline_parse_options((char *[]){ NULL }, &plain, &action, err) < 0 ||
	    definition_from_request(&plain, &defaults, err) < 0 ||
	    definition_from_request(request, &given, err) < 0 ||
	    session_store_open(request->session.from, original, err) < 0 ||
	    definition_read(original, definition, err) < 0)
		return -1;
	memcpy(definition->id, given.id, sizeof given.id);
	definition->idle_ms = request->session.idle_ms ?: definition->idle_ms;
	definition->is_locked |= request->is_locked;
	if (text_equal(given.options, defaults.options) ||
	    text_equal(given.options, definition->options))
		return 0;
	error_set(err, ERROR_USAGE, "--from takes the options of %s, and these differ", original->name);
	return error_hint(err, "give only --from and --idle");
}

static int check_same(const struct session_store *store, const struct session_definition *wanted,
                      struct error *err) {
	auto_definition struct session_definition known = { 0 };
	if (definition_read(store, &known, err) < 0)
		return -1;
	if (definition_equal(&known, wanted))
		return 0;
	error_set(err, ERROR_LOCKED, "the session %s exists, with other options", store->name);
	return error_hint(err,
	                  "choose another name, or end it first; its options are in %.300s/policy.json",
	                  store->path);
}

int session_start(const char *name, const struct request *request, struct error *err) {
	auto_session_store struct session_store original = SESSION_STORE_INIT,
											store = SESSION_STORE_INIT;
	auto_definition struct session_definition definition = { 0 };
	if (request->session.from ? define_like(request, &original, &definition, err) < 0
	                          : definition_from_request(request, &definition, err) < 0)
		return -1;
	const int is_new =
		session_store_create(name, &definition, request->session.from ? &original : NULL, err);
	if (is_new < 0 || session_store_open(name, &store, err) < 0 ||
	    (!is_new && check_same(&store, &definition, err) < 0))
		return -1;
	if (client_start(&store, err) == 0)
		return is_new;
	/* A session that could never start would only block its name. */
	struct error ignored;
	cancel_acknowledge();
	if (is_new && client_stop(&store, &ignored) == 0 &&
	    session_store_read_state(&store).commands == 0)
		session_store_remove(&store, &ignored);
	return -1;
}

static int check_start_options(const struct request *request, struct error *err) {
	static const char *const refused[] = { "language", "code", "stdin", "out", "save", "result" };
	for (size_t i = 0; i < COUNT_OF(refused); i++) {
		auto_strlist struct strlist values = { 0 };
		option_values(option_by_name(refused[i]), request, &values);
		if (values.count > 0) {
			error_set(err, ERROR_USAGE, "session start cannot take --%s, which is for a single run",
			          refused[i]);
			return error_hint(err, "give code, input and --result to each command; agentrun "
			                       "session diff and apply bring files out");
		}
	}
	if (request->workspace_mode != WORKSPACE_OVERLAY)
		return 0;
	error_set(err, ERROR_USAGE, "a session's workspace is always a copy");
	return error_hint(err, "leave --workspace-mode out");
}

int session_check_start(const struct request *request, struct error *err) {
	/* A session forgives a missing --hide path, which may have been removed since its start. */
	auto_request struct request trial = request_copy(request);
	return check_start_options(request, err) < 0 ? -1 : request_prepare_files(&trial, err);
}

static int start(char *const *words) {
	auto_request struct request request = REQUEST_INIT;
	enum cmdline_action action = CMDLINE_RUN;
	struct error err;
	request.service.name = "session";
	request.default_policy = SESSION_POLICY;
	if (!words[0] || *words[0] == '-')
		return refuse_word("start", NULL, "NAME [OPTIONS]", &err), print_failure(&err);
	const int parsed = cmdline_parse_options(words + 1, &request, &action, &err);
	if (action != CMDLINE_RUN)
		return action == CMDLINE_HELP ? command_help() : command_version();
	const int is_new = parsed < 0 || session_check_start(&request, &err) < 0
	                       ? -1
	                       : session_start(words[0], &request, &err);
	print_warnings(&request.warnings);
	return is_new < 0 ? print_failure(&err) : print_done(words[0], "created", is_new);
}

static void describe(const char *name, cJSON *list, struct buffer *table) {
	auto_session_store struct session_store store = SESSION_STORE_INIT;
	auto_definition struct session_definition definition = { 0 };
	struct error err;
	if (session_store_open(name, &store, &err) < 0)
		return; /* It has just been ended. */
	const bool is_readable = definition_read(&store, &definition, &err) == 0;
	const struct session_state state = session_store_read_state(&store);
	const int processes = client_count_processes(&store);
	const int64_t bytes = disk_total(store.folder);
	const char *condition = !is_readable ? "unreadable" : processes < 0 ? "stopped" : "running";
	cJSON *item = json_push(list, json_object());
	json_put(item, "name", json_text(name));
	json_put(item, "id", json_text_or_null(definition.id));
	json_put(item, "workspace", json_text(definition.workspace));
	json_put(item, "state", json_text(condition));
	json_put(item, "processes", json_measure(MAX(processes, 0)));
	json_put(item, "commands", json_count(state.commands));
	json_put(item, "disk_bytes", json_measure(bytes));
	json_put(item, "used_at", json_time(state.used_at));
	char used[32];
	strftime(used, sizeof used, "%F %R", localtime(&state.used_at.tv_sec));
	buffer_printf(table, "%-20s %-8s %9d %9.1fM  %s  ", name, condition, MAX(processes, 0),
	              (double)bytes / (1 << 20), used);
	escape_line(table, definition.workspace ?: "-");
	buffer_add_text(table, "\n");
}

static int list(char *const *words) {
	auto_strlist struct strlist names = { 0 };
	auto_buffer struct buffer table = { 0 };
	auto_json cJSON *root = json_object();
	bool wants_json = false;
	struct error err;
	const char *stray =
		cmdline_scan(words, (struct cmdline_arg[]){ { "--json", .flag = &wants_json }, { 0 } },
	                 DASHES_AFTER_SEPARATOR);
	if (stray ? refuse_word("list", stray, "[--json]", &err) < 0
	          : session_store_list(&names, &err) < 0)
		return print_failure(&err);
	json_put(root, "schema", json_count(1));
	json_put(root, "status", json_text("ok"));
	cJSON *sessions = json_put(root, "sessions", json_array());
	buffer_printf(&table, "%-20s %-8s %9s %10s  %-16s  %s\n", "NAME", "STATE", "PROCESSES", "DISK",
	              "LAST USE", "WORKSPACE");
	for (size_t i = 0; i < names.count; i++)
		describe(names.items[i], sessions, &table);
	return wants_json ? print_report(root) : print_text(table.data);
}

static int stop(char *const *words) {
	auto_session_store struct session_store store = SESSION_STORE_INIT;
	const char *name = NULL;
	struct error err;
	const struct cmdline_arg args[] = { { "--json", .flag = &(bool){ false } },
		                                { "NAME", .value = &name },
		                                { 0 } };
	const char *stray = cmdline_scan(words, args, DASHES_AFTER_SEPARATOR);
	if (stray || !name
	        ? refuse_word("stop", stray, "NAME", &err) < 0
	        : session_store_open(name, &store, &err) < 0 || client_stop(&store, &err) < 0)
		return print_failure(&err);
	return print_done(name, "stopped", true);
}

/* Has a worker do it if the session runs, and otherwise does it here, under the store's lock. */
static int review(struct session_store *store, const char *verb, char *const *words) {
	const struct client_call call = {
		CONTROL_REVIEW, verb, words, { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO }
	};
	struct session session;
	struct error err;
	int status = store->lock >= 0 ? 0 : client_call(store, &call, &err);
	if (status < 0 || store->lock < 0)
		return status < 0 ? print_failure(&err) : status;
	status = session_open(&session, store, false, &err) < 0 ? print_failure(&err)
	                                                        : session_review(&session, verb, words);
	session_close(&session);
	return status;
}

static int review_named(const char *verb, char *const *words) {
	auto_session_store struct session_store store = SESSION_STORE_INIT;
	struct review_words parsed = { 0 };
	struct error err;
	const bool is_open = session_review_parse(verb, words, &parsed, &err) == 0 &&
	                     session_store_open(parsed.name, &store, &err) == 0;
	session_review_free(&parsed);
	return is_open ? review(&store, verb, words) : print_failure(&err);
}

int session_remove(const char *name, struct error *err) {
	auto_session_store struct session_store store = SESSION_STORE_INIT;
	return session_store_open(name, &store, err) < 0 || client_stop(&store, err) < 0
	           ? -1
	           : session_store_remove(&store, err);
}

/* A refusal leaves the session running. Its processes may write more until they are stopped, so
 * there is a second look after that. */
static int end(char *const *words) {
	auto_session_store struct session_store store = SESSION_STORE_INIT;
	const char *name = NULL;
	bool forces = false;
	struct error err;
	const struct cmdline_arg args[] = { { "--force", .flag = &forces },
		                                { "--json", .flag = &(bool){ false } },
		                                { "NAME", .value = &name },
		                                { 0 } };
	const char *stray = cmdline_scan(words, args, DASHES_AFTER_SEPARATOR);
	if (stray || !name ? refuse_word("end", stray, "NAME [--force]", &err) < 0
	                   : session_store_open(name, &store, &err) < 0)
		return print_failure(&err);
	int status = forces ? EXIT_SUCCESS : review(&store, "end", words);
	const bool was_running = store.lock < 0;
	if (status == EXIT_SUCCESS && client_stop(&store, &err) < 0)
		return print_failure(&err);
	if (status == EXIT_SUCCESS && was_running && !forces)
		status = review(&store, "end", words);
	if (status != EXIT_SUCCESS)
		return status;
	return session_store_remove(&store, &err) < 0 ? print_failure(&err)
	                                              : print_done(name, "ended", true);
}

int command_session(char *const *words) {
	static const struct subcommand verbs[] = { { "start", start, false },
		                                       { "list", list, false },
		                                       { "stop", stop, false },
		                                       { "end", end, false } };
	struct error err;
	if (words[0] && words[1] && text_has_word("-h --help", " ", words[1]))
		return command_help();
	for (size_t i = 0; words[0] && i < COUNT_OF(verbs); i++)
		if (text_equal(words[0], verbs[i].name))
			return verbs[i].run(words + 1);
	if (words[0] && text_has_word("diff apply revert", " ", words[0]))
		return review_named(words[0], words + 1);
	error_set(&err, ERROR_USAGE, "agentrun session does not understand '%.100s'", words[0] ?: "");
	error_hint(&err, usage);
	return print_failure(&err);
}

static int serve_call(struct session *session, char *const *words) {
	if (text_has_word("run shell", " ", words[0]))
		return command_run_in(session, words + 1, text_equal(words[0], "shell"));
	if (text_has_word(MCP_VERB_CALL " " MCP_VERB_TOOLS, " ", words[0]))
		return mcp_session_serve(session, words);
	return session_review(session, words[0], words + 1);
}

int command_supervise(const char *name) {
	return supervisor_main(name, serve_call);
}
