#include "report/audit_json.h"

#include <string.h>

#include "backend/backend.h"
#include "config/program/rootfs.h"
#include "report/egress.h"

static cJSON *code_json(const struct source *source) {
	if (!source->language)
		return json_null();
	cJSON *code = json_object();
	json_put(code, "language", json_text(source->language));
	json_put(code, "bytes", json_count(source->given_bytes));
	json_put(code, "sha256", json_text(source->sha256.hex));
	return code;
}

static cJSON *variable_names(const struct strlist *env) {
	cJSON *names = json_array();
	for (size_t i = 0; i < env->count; i++) {
		auto_free char *name = xcheck(strndup(env->items[i], strcspn(env->items[i], "=")));
		json_push(names, json_text(name));
	}
	return names;
}

static cJSON *policy_json(const struct policy *policy) {
	cJSON *object = json_object();
	json_put(object, "name", json_text(policy->name));
	json_put(object, "sha256", json_text_or_null(policy->sha256.hex));
	return object;
}

static cJSON *cap(uint64_t value) {
	return value > 0 ? json_count(value) : json_null();
}

static cJSON *limits_json(const struct limits *limits) {
	cJSON *object = json_object();
	json_put(object, "timeout_ms", cap(limits->timeout_ms));
	json_put(object, "cpu_time_ms", cap(limits->cpu_time_ms));
	json_put(object, "cpus",
	         limits->millicpus > 0 ? json_thousandths((int64_t)limits->millicpus) : json_null());
	json_put(object, "memory_bytes", cap(limits->memory));
	json_put(object, "pids", cap(limits->pids));
	json_put(object, "disk_bytes", cap(limits->disk));
	json_put(object, "inodes", cap(limits->inodes));
	json_put(object, "max_output_bytes", cap(limits->max_output));
	json_put(object, "net_rate_bytes", cap(limits->net_rate));
	json_put(object, "net_max_bytes", cap(limits->net_max));
	return object;
}

static const char *method_name(const struct result *result, size_t grant) {
	static const char *const names[] = { "copy", "overlay", "copy", "bind", "copy", "symlink" };
	return result->enforced.built ? names[result->methods[grant]] : NULL;
}

static void add_mount(cJSON *list, const char *kind, const char *source, const char *target,
                      const char *method) {
	cJSON *item = json_push(list, json_object());
	json_put(item, "kind", json_text(kind));
	json_put(item, "source", json_text(source));
	json_put(item, "target", json_text(target));
	json_put(item, "method", json_text(method));
}

static cJSON *mounts_json(const struct request *request, const struct result *result) {
	static const char *const kinds[] = { "workspace", "in", "ro", "tool", "tool", "git", "rootfs" };
	cJSON *list = json_array();
	for (size_t i = 0; i < request->grants.count; i++) {
		const struct grant *grant = &request->grants.items[i];
		add_mount(list, kinds[grant->kind], grant->source, grant->target, method_name(result, i));
	}
	for (size_t i = 0; i < request->masks.count; i++) {
		auto_free char *path = xasprintf("%s/%s", request->workdir, request->masks.items[i]);
		add_mount(list, "mask", NULL, path, NULL);
	}
	return list;
}

static cJSON *enforced_json(const struct request *request, const struct result *result) {
	const struct enforcement *enforced = &result->enforced;
	const char *workspace = NULL;
	for (size_t i = 0; i < request->grants.count; i++)
		if (request->grants.items[i].kind == GRANT_WORKSPACE)
			workspace = method_name(result, i);
	cJSON *object = json_object();
	for (enum control control = 0; control < CONTROL_COUNT; control++)
		json_put(object, enforcement_control_name(control),
		         json_text(enforced->built ? enforcement_mechanism(enforced, control) : NULL));
	json_put(object, "workspace", json_text(workspace));
	return object;
}

static cJSON *observed_json(const struct enforcement *enforced) {
	cJSON *object = json_object();
	for (enum fact fact = 0; fact < FACT_COUNT; fact++)
		json_put(object, enforcement_fact_name(fact),
		         json_text(enforced->built ? enforcement_observer(enforced, fact) : NULL));
	return object;
}

static cJSON *network_json(const struct request *request) {
	const struct network_options *options = &request->network_options;
	cJSON *object = json_object();
	json_put(object, "allow_net", json_texts(&options->hosts));
	json_put(object, "allow_http", json_texts(&options->requests));
	json_put(object, "host_port", json_texts(&options->host_ports));
	json_put(object, "resolve", json_texts(&options->pins));
	cJSON *secrets = json_put(object, "secrets", json_array());
	for (size_t i = 0; i < request->network.secret_count; i++) {
		const struct secret *secret = &request->network.secrets[i];
		cJSON *item = json_push(secrets, json_object());
		json_put(item, "name", json_text(secret->variable));
		json_put(item, "host", json_text(secret->given_host));
		json_put(item, "minted", json_bool(secret->command != NULL));
	}
	return object;
}

static cJSON *inputs_json(const struct inputs *inputs) {
	cJSON *list = *inputs->sha256.hex ? json_array() : json_null();
	for (size_t i = 0; i < inputs->paths.count; i++) {
		cJSON *item = json_push(list, json_object());
		json_put(item, "path", json_text(inputs->paths.items[i]));
		json_put(item, "sha256", json_text(inputs->hashes.items[i]));
	}
	return list;
}

static cJSON *receipt_json(const struct receipt *receipt) {
	if (receipt->seq == 0)
		return json_null();
	cJSON *object = json_object();
	json_put(object, "seq", json_count(receipt->seq));
	json_put(object, "sha256", json_text(receipt->sha256.hex));
	return object;
}

static cJSON *session_json(const struct session_result *session) {
	if (!session->name)
		return json_null();
	cJSON *object = json_object();
	json_put(object, "name", json_text(session->name));
	json_put(object, "id", json_text(session->id));
	json_put(object, "command", json_count(session->command));
	json_put(object, "restarted", json_bool(session->restarted));
	return object;
}

cJSON *audit_json(const struct request *request, const struct result *result,
                  uint64_t *omitted_egress) {
	cJSON *audit = json_object();
	json_put(audit, "version", json_text(AGENTRUN_VERSION));
	json_put(audit, "started_at", json_time(result->started_at));
	json_put(audit, "tenant", json_text(request->tenant));
	json_put(audit, "request_id", json_text(request->request_id));
	json_put(audit, "argv", json_texts(&request->argv));
	json_put(audit, "compile_argv", json_texts(&request->compile));
	json_put(audit, "code", code_json(&request->source));
	json_put(audit, "env", variable_names(&request->env));
	json_put(audit, "policy", policy_json(&request->policy));
	json_put(audit, "locked", json_bool(request->is_locked || request->session.is_started));
	json_put(audit, "session", session_json(&result->session));
	json_put(audit, "cwd", json_text(request->start_dir ?: request->workdir));
	json_put(audit, "warm", json_bool(result->is_warm));
	json_put(audit, "forked", json_bool(request->template != NULL));
	json_put(audit, "preload",
	         json_texts(result->is_warm || request->template ? &request->service.preload
	                                                         : &(struct strlist){ 0 }));
	json_put(audit, "isolation", json_text(backend_name(request->isolation)));
	json_put(audit, "runtime", json_text(request->runtime.path));
	auto_free char *rootfs = rootfs_describe(request);
	json_put(audit, "rootfs", json_text(rootfs));
	json_put(audit, "mounts", mounts_json(request, result));
	json_put(audit, "inputs", inputs_json(&result->inputs));
	/* Left out for a refused request (whose limits are zero), because the refused option may be a
	 * URL with a password. */
	json_put(audit, "network", result->limits.memory > 0 ? network_json(request) : json_null());
	json_put(audit, "limits", limits_json(&result->limits));
	json_put(audit, "enforced", enforced_json(request, result));
	json_put(audit, "observed_by", observed_json(&result->enforced));
	cJSON *hashes = json_put(audit, "sha256", json_object());
	json_put(hashes, "inputs", json_text_or_null(result->inputs.sha256.hex));
	json_put(hashes, "stdin", json_text_or_null(result->stdin_sha256.hex));
	json_put(hashes, "stdout", json_text_or_null(result->out.sha256.hex));
	json_put(hashes, "stderr", json_text_or_null(result->err.sha256.hex));
	*omitted_egress = egress_list(result->egress, json_put(audit, "egress", json_array()));
	json_put(audit, "log", receipt_json(&result->receipt));
	return audit;
}
