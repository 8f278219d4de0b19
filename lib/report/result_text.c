#include "report/result_text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/text/escape.h"
#include "base/text/text.h"
#include "report/changes_text.h"
#include "report/plain.h"
#include "report/redact.h"

enum { MARK_SIZE = 12 };

struct summary {
	struct buffer *out;
	struct digest mark;
	size_t masked;
	bool was_cleaned;
};

/* Appends one line of agentrun's own text, escaped and with credentials masked. */
printf_like(2) static void add_line(struct summary *summary, const char *format, ...) {
	auto_buffer struct buffer line = { 0 };
	auto_free char *text = NULL;
	va_list args;
	va_start(args, format);
	const int length = vasprintf(&text, format, args);
	va_end(args);
	escape_line(&line, xcheck(length < 0 ? NULL : text));
	summary->masked += redact_add(summary->out, buffer_text(&line));
	buffer_add_text(summary->out, "\n");
}

static void add_status(struct summary *summary, const struct request *request,
                       const struct result *result) {
	auto_buffer struct buffer line = { 0 };
	auto_free char *signal = result_signal_name(result);
	if (result->status == STATUS_OK && result->error.code != ERROR_NONE)
		buffer_add_text(&line, request->applies && !result->is_applied ? "not applied" : "error");
	else
		buffer_add_text(&line, result_status_name(result->status));
	if (result->status == STATUS_OK || result->status == STATUS_FAILED)
		buffer_printf(&line, ", exit %d", result->exit_code);
	if (signal)
		buffer_printf(&line, ", %s", signal);
	if (result->phase == PHASE_COMPILE)
		buffer_add_text(&line, ", while compiling");
	if (result->usage.wall >= 0)
		buffer_printf(&line, ", %" PRId64 " ms", result->usage.wall / MILLISECOND);
	add_line(summary, "%s", line.data);
}

static void add_cases(struct summary *summary, const struct cases_result *cases) {
	if (cases->ran == 0)
		return;
	add_line(summary, "%zu of %zu cases passed", cases->passed, cases->total);
	for (size_t i = 0; i < cases->failures.count; i++)
		add_line(summary, "failed: %s%s", cases->failures.items[i], i == 0 ? ", shown below" : "");
	if (cases->ran - cases->passed > cases->failures.count)
		add_line(summary, "%zu more failed", cases->ran - cases->passed - cases->failures.count);
	if (cases->ran < cases->total)
		add_line(summary, "%zu were not run", cases->total - cases->ran);
}

static void fence(struct summary *summary, const char *name, const struct buffer *part) {
	auto_buffer struct buffer text = { 0 };
	if (part->size == 0)
		return;
	summary->was_cleaned |= plain_add(&text, part->data, part->size);
	buffer_printf(summary->out, "<%s-%.*s>\n", name, MARK_SIZE, summary->mark.hex);
	summary->masked += redact_add(summary->out, buffer_text(&text));
	buffer_printf(summary->out, "%s</%s-%.*s>\n",
	              text_ends_with(summary->out->data, "\n") ? "" : "\n", name, MARK_SIZE,
	              summary->mark.hex);
}

static void add_stream(struct summary *summary, const char *name,
                       const struct stream_record *stream) {
	fence(summary, name, &stream->head);
	if (stream->dropped > 0)
		add_line(summary, "%" PRIu64 " bytes of %s were dropped here", stream->dropped, name);
	fence(summary, name, &stream->tail);
}

static void add_files(struct summary *summary, const struct request *request,
                      const struct change_set *set) {
	auto_strlist struct strlist lines = { 0 };
	const bool is_discarded =
		request->workspace && !request->session.name && !request_writes_changes(request);
	const bool has_work =
		changes_text(set, request->workspace ? request->workdir : NULL, is_discarded, &lines);
	for (size_t i = 0; i < lines.count; i++)
		add_line(summary, "%s", lines.items[i]);
	if (has_work && is_discarded)
		add_line(summary, "hint: the changes were discarded%s",
		         request->is_locked ? "" : "; --apply keeps them");
}

/* Only a reader that is sent images gets the figures beside this text. */
static void add_figures(struct summary *summary, const struct request *request, size_t count) {
	if (count > 0)
		add_line(summary, "returned %zu %s%s", count, count == 1 ? "figure" : "figures",
		         request->inlines_only_images
		             ? ""
		             : ", which text cannot show; use -f json or --result");
}

/* The delimiters' tag is a hash of the output, so the program cannot print a matching delimiter. */
static struct digest mark_for(const struct result *result) {
	auto_free char *seed =
		xasprintf("%s%s%s", result->id, result->out.sha256.hex, result->err.sha256.hex);
	return digest_of(seed, strlen(seed));
}

void result_text(const struct request *request, const struct result *result, struct buffer *out) {
	struct summary summary = { out, mark_for(result), 0, false };
	add_status(&summary, request, result);
	add_cases(&summary, &result->cases);
	add_stream(&summary, "stdout", &result->out);
	add_stream(&summary, "stderr", &result->err);
	add_files(&summary, request, &result->changes);
	add_figures(&summary, request, result->session.images.count);
	if (result->error.code != ERROR_NONE) {
		auto_buffer struct buffer message = { 0 }; /* It may quote the program's words. */
		escape_json(&message, result->error.message, strlen(result->error.message));
		add_line(&summary, "error (%s): \"%s\"", error_code_name(result->error.code),
		         buffer_text(&message));
	}
	if (*result->error.hint)
		add_line(&summary, "hint: %s", result->error.hint);
	bool names_an_option = false;
	for (size_t i = 0; i < result->hints.count; i++) {
		add_line(&summary, "hint: %s", result->hints.items[i]);
		names_an_option |= strstr(result->hints.items[i], " --") != NULL;
	}
	if (request->is_locked && names_an_option)
		add_line(
			&summary,
			"note: the run is locked, so only whoever set it up can add options or raise caps");
	if (summary.was_cleaned)
		add_line(&summary, "note: escapes and invisible or invalid characters were removed");
	if (summary.masked > 0)
		add_line(&summary, "note: masked %zu %s like a credential", summary.masked,
		         summary.masked == 1 ? "string shaped" : "strings, each shaped");
	if (result->receipt.seq > 0)
		add_line(&summary, "log: %" PRIu64 " %s", result->receipt.seq, result->receipt.sha256.hex);
}
