#include "service/run.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/io/file.h"
#include "base/io/stream.h"
#include "commands.h"
#include "config/cmdline.h"
#include "config/workspace/protected_paths.h"
#include "preview.h"
#include "print.h"
#include "report/hints.h"
#include "report/result_json.h"
#include "report/result_text.h"
#include "service/session/client.h"
#include "service/session/command.h"
#include "service/session/worker.h"
#include "session.h"

/* Opens the --result file before the run, so that a bad path fails early and an old result cannot
 * be mistaken for this run's. */
static int open_result_file(const struct request *request, int *fd, struct error *err) {
	const char *path = request->result_path;
	struct stat info, stream;
	int placement = O_TRUNC;
	if (protected_paths_check_output(request, "result", path, err) < 0)
		return -1;
	for (int other = STDOUT_FILENO; other <= STDERR_FILENO; other++)
		if (stat(path, &info) == 0 && fstat(other, &stream) == 0 && file_is_same(&info, &stream))
			placement = O_APPEND; /* --result /dev/stderr, with that redirected to a log. */
	*fd = open(path, O_WRONLY | O_CREAT | placement | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0666);
	if (*fd >= 0)
		return 0;
	error_errno(err, ERROR_IO, "write the --result file %s", path);
	return error_hint(err, "name a file in a folder that exists and that you can write to");
}

static int write_result(int fd, const struct request *request, const struct result *result) {
	auto_json cJSON *json = result_json(request, result);
	return print_json(fd, json, result->deadline);
}

static int write_output(const struct request *request, const struct result *result) {
	auto_buffer struct buffer text = { 0 };
	if (request->format == FORMAT_JSON)
		return write_result(STDOUT_FILENO, request, result);
	result_text(request, result, &text);
	return stream_write_all(STDOUT_FILENO, text.data, text.size,
	                        isatty(STDOUT_FILENO) ? INT64_MAX : result->deadline);
}

static void announce_cap(const struct result *result) {
	static const struct {
		enum status status;
		enum limit limit;
	} endings[] = {
		{ STATUS_TIMEOUT, LIMIT_TIMEOUT },
		{ STATUS_CPU_LIMIT, LIMIT_CPU_TIME },
		{ STATUS_MEMORY_LIMIT, LIMIT_MEMORY },
	};
	for (size_t i = 0; i < COUNT_OF(endings); i++) {
		if (result->status == endings[i].status) {
			auto_free char *sentence = hints_for_limit(result, endings[i].limit);
			print_notice(sentence);
		}
	}
}

/* After `agentrun shell` exits, prints the refused calls, the changed files and the hints. */
static void summarize(const struct result *result) {
	enum { SHOWN = 40 };
	auto_buffer struct buffer text = { 0 };
	size_t count = 0;
	auto_free struct change **listed = changes_listed(&result->changes, &count);
	buffer_printf(&text, "agentrun: %zu refused, %zu changed\n", result->denied.count, count);
	for (size_t i = 0; i < result->denied.count && i < SHOWN; i++)
		buffer_printf(&text, "refused  %s (%" PRIu64 ")\n", result->denied.items[i].what,
		              result->denied.items[i].count);
	for (size_t i = 0; i < count && i < SHOWN; i++)
		preview_line(listed[i], &text);
	if (count > SHOWN)
		buffer_printf(&text, "and %zu more\n", count - SHOWN);
	print_text(text.data);
	for (size_t i = 0; i < result->hints.count; i++)
		print_notice(result->hints.items[i]);
}

/* Prints the result and returns the exit status. If output is lost, a failing status is kept, but
 * success becomes 125 unless the --result file has the whole result. EPIPE does not count as a
 * loss, because the reader chose to stop. */
static int report(const struct request *request, struct result *result, int result_fd) {
	int lost_for = result->output_lost_for;
	bool is_kept = false;
	if (result_fd >= 0) {
		is_kept = write_result(result_fd, request, result) == 0;
		if (!is_kept && result->error.code == ERROR_NONE)
			error_errno(&result->error, ERROR_IO, "write the --result file %s",
			            request->result_path);
	}
	if (request->is_shell) {
		if (result->enforced.built)
			summarize(result);
	} else if (request->format == FORMAT_RAW) {
		announce_cap(result);
		/* Raw output has no result, so only these say that a file or an option was left out. */
		for (size_t i = 0; i < result->file_hints.count; i++)
			print_notice(result->file_hints.items[i]);
	} else if (write_output(request, result) < 0 && errno != EPIPE) {
		lost_for = errno;
	}
	if (result->error.code != ERROR_NONE)
		print_error(&result->error);

	const int status = result_exit_status(result);
	if (lost_for == 0)
		return status;
	struct error err;
	errno = lost_for;
	error_errno(&err, ERROR_IO, "deliver all of the output");
	if (lost_for == ETIMEDOUT)
		error_set(&err, ERROR_IO, "some output was lost: nobody read it by the deadline");
	print_error(&err);
	const bool is_received = is_kept && request->format != FORMAT_RAW;
	return status == EXIT_SUCCESS && !is_received ? EXIT_AGENTRUN_ERROR : status;
}

/* With a session, `request` is that session's, and this process is its worker. */
static int run(char *const *words, struct request *request, struct session *session) {
	static struct result result; /* The exit frees it sooner than free() would. */
	auto_close int result_fd = -1;
	enum cmdline_action action;
	struct error err, file_err;
	result_start(&result);
	if (session)
		session_command_begin(session, &result);

	bool is_valid = cmdline_parse(words, request, &action, &err) == 0;
	if (action != CMDLINE_RUN)
		return action == CMDLINE_HELP ? command_help() : command_version();
	if (request->is_shell)
		request->format = FORMAT_RAW;
	if (session)
		request->result_path = session_worker_path(request, request->result_path);
	is_valid = is_valid && (session ? session_command_prepare(session, &err)
	                                : request_prepare(request, &err)) == 0;
	if (request->result_path &&
	    open_result_file(request, &result_fd, is_valid ? &err : &file_err) < 0)
		is_valid = false;

	if (!is_valid)
		result_fail(&result, &err);
	else if (session)
		session_command_execute(session, &result);
	else
		run_execute(request, &result);
	return report(request, &result, result_fd);
}

int command_run_in(struct session *session, char *const *words, bool is_shell) {
	session->request.is_shell = is_shell;
	session_command_follow_caller(session);
	return run(words, &session->request, session);
}

/* Reports a session that cannot be reached in the format that the words ask for. */
static int refuse_session(char *const *words, struct request *request, const struct error *cause) {
	auto_result struct result result;
	auto_close int result_fd = -1;
	enum cmdline_action action;
	struct error ignored;
	result_start(&result);
	cmdline_parse(words, request, &action, &ignored);
	if (request->result_path)
		open_result_file(request, &result_fd, &ignored);
	result_fail(&result, cause);
	return report(request, &result, result_fd);
}

static int run_or_call(char *const *words, bool is_shell) {
	static struct request request; /* The exit frees it sooner than free() would. */
	const char *name = cmdline_find_session(words);
	request = REQUEST_INIT;
	request.is_shell = is_shell;
	if (!name)
		return run(words, &request, NULL);
	auto_session_store struct session_store store = SESSION_STORE_INIT;
	const struct client_call call = { CONTROL_COMMAND,
		                              is_shell ? "shell" : "run",
		                              words,
		                              { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO } };
	struct error err;
	const int status =
		session_store_open(name, &store, &err) < 0 ? -1 : client_call(&store, &call, &err);
	return status < 0 ? refuse_session(words, &request, &err) : status;
}

int command_run(char *const *words) {
	return run_or_call(words, false);
}

int command_shell(char *const *words) {
	return run_or_call(words, true);
}
