#include "print.h"

#include <string.h>

#include "base/io/stream.h"
#include "base/text/escape.h"
#include "report/result_json.h"

void print_notice(const char *text) {
	auto_buffer struct buffer line = { 0 };
	buffer_add_text(&line, "agentrun: ");
	escape_line(&line, text);
	buffer_add_text(&line, "\n");
	stream_write_all(STDERR_FILENO, line.data, line.size, 0);
}

void print_cause(const char *preface, const struct error *err) {
	auto_free char *text =
		xasprintf("%s%s%s%s", preface, err->message, err->hint[0] ? "; " : "", err->hint);
	print_notice(text);
}

void print_error(const struct error *err) {
	print_cause("", err);
}

int print_json(int fd, const cJSON *value, int64_t deadline) {
	const bool is_terminal = isatty(fd);
	auto_free char *text = json_print(value, is_terminal);
	const size_t length = strlen(text);
	text[length] = '\n'; /* Replaces the NUL, so that one write is enough. */
	return stream_write_all(fd, text, length + 1, is_terminal ? INT64_MAX : deadline);
}

static int status_after(int outcome) {
	struct error err;
	if (outcome == 0 || errno == EPIPE)
		return EXIT_SUCCESS;
	error_errno(&err, ERROR_IO, "write to standard output");
	print_error(&err);
	return EXIT_AGENTRUN_ERROR;
}

int print_report(const cJSON *value) {
	return status_after(print_json(STDOUT_FILENO, value, INT64_MAX));
}

int print_text(const char *text) {
	return status_after(stream_write_all(STDOUT_FILENO, text, strlen(text), INT64_MAX));
}

int print_failure(const struct error *err) {
	auto_json cJSON *root = json_object();
	json_put(root, "schema", json_count(1));
	json_put(root, "ok", json_bool(false));
	json_put(root, "status", json_text("error"));
	json_put(root, "error", result_json_error(err));
	print_json(STDOUT_FILENO, root, INT64_MAX);
	print_error(err);
	return EXIT_AGENTRUN_ERROR;
}

void print_warnings(struct strlist *warnings) {
	for (size_t i = 0; i < warnings->count; i++)
		print_notice(warnings->items[i]);
	strlist_free(warnings);
}
