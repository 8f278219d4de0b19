#include "report/result_json.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text/escape.h"
#include "base/text/utf8.h"
#include "report/audit_json.h"
#include "report/changes_json.h"
#include "report/egress.h"

enum { SCHEMA = 1 };

static const char *const phase_names[] = {
	[PHASE_SETUP] = "setup",
	[PHASE_COMPILE] = "compile",
	[PHASE_RUN] = "run",
};

static const char *const limit_names[LIMIT_COUNT] = {
	[LIMIT_TIMEOUT] = "timeout", [LIMIT_CPU_TIME] = "cpu_time", [LIMIT_MEMORY] = "memory",
	[LIMIT_PIDS] = "pids",       [LIMIT_DISK] = "disk",         [LIMIT_INODES] = "inodes",
	[LIMIT_OUTPUT] = "output",   [LIMIT_NET_MAX] = "net_max",
};

static cJSON *stream_text(const struct stream_record *stream) {
	auto_buffer struct buffer text = { 0 };
	buffer_add_text(&text, "\"");
	escape_json(&text, stream->head.data, stream->head.size);
	if (stream->dropped > 0)
		buffer_printf(&text, "\\n[agentrun: %" PRIu64 " bytes dropped]\\n", stream->dropped);
	escape_json(&text, stream->tail.data, stream->tail.size);
	buffer_add_text(&text, "\"");
	return json_raw(text.data);
}

static cJSON *stream_facts(const struct stream_record *stream) {
	const struct buffer *head = &stream->head, *tail = &stream->tail;
	cJSON *facts = json_object();
	json_put(facts, "bytes", json_count(stream->bytes));
	json_put(facts, "dropped", json_count(stream->dropped));
	json_put(facts, "cut_at",
	         stream->dropped > 0 ? json_count(utf8_length(head->data, head->size)) : json_null());
	json_put(facts, "lossy",
	         json_bool(!utf8_is_valid(head->data, head->size) ||
	                   !utf8_is_valid(tail->data, tail->size)));
	return facts;
}

static cJSON *milliseconds(int64_t time) {
	return time < 0 ? json_null() : json_thousandths(time / MICROSECOND);
}

static cJSON *usage_json(const struct usage *usage) {
	cJSON *object = json_object();
	json_put(object, "setup_ms", milliseconds(usage->setup));
	json_put(object, "wall_ms", milliseconds(usage->wall));
	json_put(object, "cpu_ms", milliseconds(usage->cpu));
	json_put(object, "memory_peak_bytes", json_measure(usage->memory_peak));
	json_put(object, "max_rss_bytes", json_measure(usage->max_rss));
	json_put(object, "disk_bytes", json_measure(usage->disk));
	return object;
}

static cJSON *limits_hit(const struct result *result) {
	cJSON *list = json_array();
	for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
		if (result->hit[limit])
			json_push(list, json_text(limit_names[limit]));
	return list;
}

static cJSON *denied_json(const struct denials *denied) {
	cJSON *list = json_array();
	for (size_t i = 0; i < denied->count; i++) {
		cJSON *item = json_push(list, json_object());
		json_put(item, "kind", json_text("syscall"));
		json_put(item, "what", json_text(denied->items[i].what));
		json_put(item, "count", json_count(denied->items[i].count));
	}
	return list;
}

static void note_omitted(cJSON *omitted, const char *list, uint64_t count) {
	if (count > 0)
		json_put(omitted, list, json_count(count));
}

cJSON *result_json_error(const struct error *error) {
	if (error->code == ERROR_NONE)
		return json_null();
	cJSON *object = json_object();
	json_put(object, "code", json_text(error_code_name(error->code)));
	json_put(object, "message", json_text(error->message));
	json_put(object, "hint", json_text_or_null(error->hint));
	return object;
}

cJSON *result_json_of_apply(const struct change_set *set, const struct strlist *hints,
                            const struct error *error) {
	cJSON *root = json_object();
	uint64_t omitted_files = 0;
	json_put(root, "schema", json_count(SCHEMA));
	json_put(root, "status", json_text(error->code == ERROR_NONE ? "ok" : "error"));
	json_put(root, "files", changes_json(set, &omitted_files));
	json_put(root, "hints", json_texts(hints));
	note_omitted(json_put(root, "omitted", json_object()), "files", omitted_files);
	json_put(root, "error", result_json_error(error));
	return root;
}

static void add_session_keys(const struct request *request, const struct session_result *session,
                             cJSON *root) {
	json_put(root, "conflicts", json_texts(&session->conflicts));
	if (!request->session.repl)
		return;
	json_put(json_put(root, "repl", json_object()), "restarted",
	         json_bool(session->repl_restarted));
	cJSON *images = json_put(root, "images", json_array());
	for (size_t i = 0; i < session->images.count; i++) {
		cJSON *image = json_push(images, json_object());
		json_put(image, "type", json_text("image/png"));
		json_put(image, "base64", json_text(session->images.items[i]));
	}
}

static void add_ending(cJSON *object, const struct result *result) {
	const bool exited = result->status == STATUS_OK || result->status == STATUS_FAILED;
	auto_free char *signal = result_signal_name(result);
	json_put(object, "status", json_text(result_status_name(result->status)));
	json_put(object, "exit_code", exited ? json_measure(result->exit_code) : json_null());
	json_put(object, "signal", json_text(signal));
}

static void add_output_and_usage(cJSON *object, const struct result *result) {
	json_put(object, "stdout", stream_text(&result->out));
	json_put(object, "stderr", stream_text(&result->err));
	cJSON *output = json_put(object, "output", json_object());
	json_put(output, "stdout", stream_facts(&result->out));
	json_put(output, "stderr", stream_facts(&result->err));
	json_put(object, "usage", usage_json(&result->usage));
}

cJSON *result_json_of_case(const char *name, const struct result *result, const bool *matched) {
	cJSON *object = json_object();
	json_put(object, "name", json_text(name));
	add_ending(object, result);
	if (matched)
		json_put(object, "matched", json_bool(*matched));
	add_output_and_usage(object, result);
	json_put(object, "limits_hit", limits_hit(result));
	cJSON *hashes = json_put(object, "sha256", json_object());
	json_put(hashes, "stdin", json_text_or_null(result->stdin_sha256.hex));
	json_put(hashes, "stdout", json_text_or_null(result->out.sha256.hex));
	json_put(hashes, "stderr", json_text_or_null(result->err.sha256.hex));
	return object;
}

static void add_parts(cJSON *root, const struct result *result) {
	cJSON *build = json_put(root, "build", result->build ? json_object() : json_null());
	if (result->build) {
		add_ending(build, result->build);
		add_output_and_usage(build, result->build);
	}
	if (result->cases.total > 0) {
		auto_free char *list = xasprintf("[%s]", buffer_text(&result->cases.json));
		json_put(root, "cases", json_raw(list));
	}
}

cJSON *result_json(const struct request *request, const struct result *result) {
	cJSON *root = json_object();
	json_put(root, "schema", json_count(SCHEMA));
	json_put(root, "id", json_text(result->id));
	add_ending(root, result);
	json_put(root, "phase", json_text(phase_names[result->phase]));
	add_output_and_usage(root, result);
	add_parts(root, result);
	json_put(root, "limits_hit", limits_hit(result));
	cJSON *denied = json_put(root, "denied", denied_json(&result->denied));
	uint64_t omitted_files = 0, omitted_egress = 0;
	json_put(root, "files", changes_json(&result->changes, &omitted_files));
	json_put(root, "applied", request->applies ? json_bool(result->is_applied) : json_null());
	json_put(root, "undo", request->applies ? json_bool(result->has_undo_record) : json_null());
	if (result->session.name)
		add_session_keys(request, &result->session, root);
	json_put(root, "hints", json_texts(&result->hints));
	cJSON *omitted = json_put(root, "omitted", json_object());
	json_put(root, "error", result_json_error(&result->error));
	json_put(root, "audit", audit_json(request, result, &omitted_egress));
	note_omitted(omitted, "denied",
	             result->denied.omitted + egress_add_denied(result->egress, denied));
	note_omitted(omitted, "inputs", result->inputs.omitted);
	note_omitted(omitted, "files", omitted_files);
	note_omitted(omitted, "egress", omitted_egress);
	note_omitted(omitted, "cases", result->cases.total - result->cases.ran);
	return root;
}
