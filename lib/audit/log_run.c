#include "audit/log_run.h"

#include <sys/stat.h>

#include "base/text/base64.h"
#include "base/text/utf8.h"
#include "report/audit_json.h"
#include "report/result_json.h"

/* The key is read for each record, so that it is not in memory when init is forked. */
static int append(const struct run_log *log, const struct request *request, const cJSON *members,
                  struct receipt *receipt, struct error *err) {
	__attribute__((cleanup(keys_wipe))) struct secret_key key = { 0 };
	auto_free char *text = json_print(members, false);
	if (request->audit_key && keys_read_secret(request->audit_key, &key, err) < 0)
		return -1;
	if (log_append(log->fd, request->audit_log, log->start, text, request->audit_key ? &key : NULL,
	               receipt, err) < 0)
		return -1;
	struct stat info;
	if (fstat(log->fd, &info) == 0 && info.st_nlink > 0)
		return 0;
	*receipt = (struct receipt){ 0 };
	error_set(err, ERROR_IO, "the audit log %.400s was deleted during the run", request->audit_log);
	return error_hint(err, "the run has no record; to rotate a log, rename it");
}

static cJSON *writes_json(const struct request *request) {
	cJSON *object = json_object();
	json_put(object, "apply", json_bool(request->applies));
	json_put(object, "out", json_text(request->out_path));
	json_put(object, "save", json_text(request->save_path));
	json_put(object, "trust", json_texts(&request->trusted));
	return object;
}

int log_run_start(struct run_log *log, const struct request *request, struct result *result,
                  struct error *err) {
	struct receipt receipt;
	if (!request->audit_log)
		return 0;
	auto_json cJSON *members = json_object();
	json_put(members, "id", json_text(result->id));
	json_put(members, "audit", audit_json(request, result, &(uint64_t){ 0 }));
	json_put(members, "env", json_texts(&request->env_past_lock));
	json_put(members, "writes", writes_json(request));
	log->fd = log_open(request->audit_log, err);
	if (log->fd < 0 || append(log, request, members, &receipt, err) < 0) {
		result->log_failure = *err;
		return -1;
	}
	log->start = receipt.seq;
	return 0;
}

int log_run_check(const struct request *request, struct error *err) {
	__attribute__((cleanup(keys_wipe))) struct secret_key key = { 0 };
	auto_close int fd = request->audit_log ? log_open(request->audit_log, err) : -1;
	if (request->audit_log && fd < 0)
		return -1;
	return request->audit_key ? keys_read_secret(request->audit_key, &key, err) : 0;
}

static void put_code(cJSON *members, const struct source *source) {
	const struct buffer *code = source->given.size > 0 ? &source->given : &source->text;
	json_put(members, "code",
	         source->language ? json_sized_text(code->data, code->size) : json_null());
	if (!utf8_is_valid(code->data, code->size)) {
		auto_free char *exact = base64_encode(code->data, code->size);
		json_put(members, "code_base64", json_text(exact));
	}
}

int log_run_end(struct run_log *log, const struct request *request, struct result *result,
                struct error *err) {
	int outcome = 0;
	if (log->start > 0) {
		auto_json cJSON *members = json_object();
		json_put(members, "id", json_text(result->id));
		json_put(members, "result", result_json(request, result));
		put_code(members, &request->source);
		outcome = append(log, request, members, &result->receipt, err);
	}
	if (outcome < 0)
		result->log_failure = *err;
	drop_fd(&log->fd);
	return outcome;
}
