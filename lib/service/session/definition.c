#include "service/session/definition.h"

#include <stdio.h>
#include <string.h>

#include "base/io/file.h"
#include "base/text/text.h"
#include "config/program/rootfs.h"
#include "config/settings.h"
#include "report/result.h"

enum { DEFAULT_IDLE_MS = 30 * 60 * 1000 };

static const char definition_name[] = "session.json", options_name[] = "policy.json";

int definition_from_request(const struct request *request, struct session_definition *definition,
                            struct error *err) {
	/* An image's variables replace only a built-in policy's, so that is settled here. */
	auto_request struct request settled = request_copy(request);
	auto_result struct result fresh;
	result_start(&fresh);
	if (settings_check_printable(request, err) < 0 || rootfs_prepare(&settled, err) < 0)
		return -1;
	/* Two spellings of one folder are the same option. */
	char *workspace = request->workspace ? realpath(request->workspace, NULL) : NULL;
	settled.workspace = workspace ?: request->workspace;
	if (!request->workspace && !request->cwd && settled.image.workdir &&
	    !text_equal(settled.image.workdir, "/"))
		settled.cwd = settled.image.workdir;
	auto_json cJSON *options = settings_to_policy(&settled);
	*definition = (struct session_definition){
		.options = json_print(options, true),
		.policy_name = xstrdup(request->policy.name),
		.workspace = workspace,
		.policy_sha256 = request->policy.sha256,
		.search_path = xstrdup(getenv("PATH") ?: ""),
		.idle_ms = request->session.idle_ms ?: DEFAULT_IDLE_MS,
		.is_locked = request->is_locked,
	};
	memcpy(definition->id, fresh.id, sizeof fresh.id);
	for (size_t i = 0; i < request->policy.depth; i++)
		if (request->policy.layers[i].path)
			strlist_adopt(&definition->policy_files,
			              file_resolve(request->policy.layers[i].path, &definition->policy_files));
	return 0;
}

bool definition_equal(const struct session_definition *a, const struct session_definition *b) {
	return text_equal(a->options, b->options) && a->idle_ms == b->idle_ms &&
	       a->is_locked == b->is_locked;
}

static int write_synced(int folder, const char *name, const char *text) {
	auto_close int fd = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0 || file_write_all(fd, text, strlen(text)) < 0 || file_write_all(fd, "\n", 1) < 0)
		return -1;
	return fdatasync(fd);
}

int definition_write(int folder, const struct session_definition *definition) {
	auto_json cJSON *root = json_object();
	json_put(root, "version", json_count(SESSION_FORMAT));
	json_put(root, "id", json_text(definition->id));
	json_put(root, "workspace", json_text(definition->workspace));
	json_put(root, "policy_name", json_text(definition->policy_name));
	json_put(root, "policy_sha256", json_text(definition->policy_sha256.hex));
	json_put(root, "policy_files", json_texts(&definition->policy_files));
	json_put(root, "path", json_text(definition->search_path));
	json_put(root, "idle_ms", json_count(definition->idle_ms));
	json_put(root, "locked", json_bool(definition->is_locked));
	auto_free char *text = json_print(root, true);
	return write_synced(folder, options_name, definition->options) < 0
	           ? -1
	           : write_synced(folder, definition_name, text);
}

static const char *text_at(const cJSON *root, const char *key) {
	return json_string(json_member(root, key)) ?: "";
}

int definition_read(const struct session_store *store, struct session_definition *definition,
                    struct error *err) {
	auto_buffer struct buffer text = { 0 }, options = { 0 };
	size_t fault_at;
	if (file_load(store->folder, definition_name, &text) < 0 ||
	    file_load(store->folder, options_name, &options) < 0) {
		error_errno(err, ERROR_IO, "read the session %s", store->name);
		return error_hint(err, "remove it with agentrun session end %s --force", store->name);
	}
	auto_json cJSON *root = json_read(&text, JSON_FILE, &fault_at, err);
	const double idle_ms = cJSON_GetNumberValue(json_member(root, "idle_ms"));
	if (cJSON_GetNumberValue(json_member(root, "version")) != SESSION_FORMAT ||
	    !(idle_ms > 0 && idle_ms < 0x1p40)) {
		error_set(err, ERROR_IO, "the session %s is damaged, or was made by a newer agentrun",
		          store->name);
		return error_hint(err, "use that agentrun; or find its files in %.300s/files", store->path);
	}
	const char *workspace = json_string(json_member(root, "workspace"));
	buffer_cut(&options, options.size - text_ends_with(buffer_text(&options), "\n"));
	*definition = (struct session_definition){
		.options = xstrdup(buffer_text(&options)),
		.policy_name = xstrdup(text_at(root, "policy_name")),
		.workspace = workspace ? xstrdup(workspace) : NULL,
		.search_path = xstrdup(text_at(root, "path")),
		.idle_ms = (uint64_t)idle_ms,
		.is_locked = cJSON_IsTrue(json_member(root, "locked")),
	};
	snprintf(definition->id, sizeof definition->id, "%s", text_at(root, "id"));
	snprintf(definition->policy_sha256.hex, sizeof definition->policy_sha256.hex, "%s",
	         text_at(root, "policy_sha256"));
	json_read_texts(root, "policy_files", &definition->policy_files);
	return 0;
}

static int load_options(const char *path, bool files_only, struct request *request,
                        struct error *err) {
	static const char file_options[] = "workspace cwd ro hide show rootfs apply trust no-undo "
									   "undo-keep undo-max audit-log audit-key";
	if (policy_open(&request->policy, builtin_policies, path, err) < 0)
		return -1;
	return files_only ? settings_from_policy_only(request, file_options, err)
	                  : settings_from_policy(request, err);
}

int definition_to_request(const struct session_store *store,
                          const struct session_definition *definition, bool files_only,
                          struct request *request, struct error *err) {
	auto_free char *path = xasprintf("%s/%s", store->path, options_name);
	*request = REQUEST_INIT;
	const int loaded = load_options(path, files_only, request, err);
	request->policy.name = definition->policy_name;
	if (loaded < 0)
		return -1;
	request->policy.sha256 = definition->policy_sha256;
	request->session = (struct session_options){ .name = store->name, .is_started = true };
	request->workspace_mode = request->workspace ? WORKSPACE_COPY : WORKSPACE_AUTO;
	request->ceiling = request->limits;
	if (session_store_read_state(store).is_filled)
		strlist_free(&request->inputs);
	for (size_t i = 0; i < definition->policy_files.count; i++)
		strlist_add(&request->guarded, definition->policy_files.items[i]);
	if ((files_only ? request_prepare_files : request_prepare)(request, err) < 0)
		return -1;
	drop_fd(&request->stdin_fd);
	request->is_locked = definition->is_locked;
	return 0;
}

void definition_free(struct session_definition *definition) {
	free(definition->options);
	free(definition->policy_name);
	free(definition->workspace);
	free(definition->search_path);
	strlist_free(&definition->policy_files);
	*definition = (struct session_definition){ 0 };
}
