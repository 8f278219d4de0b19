#include "mcp_protocol.h"

#include <inttypes.h>
#include <string.h>

#include "base/text/text.h"

#define META "io.modelcontextprotocol/"
#define MODERN "2026-07-28"
#define LATEST_LEGACY "2025-11-25"
#define LEGACY LATEST_LEGACY " 2025-06-18 2025-03-26 2024-11-05"
#define LARGEST_EXACT_INTEGER 9007199254740992.0
enum { BATCH_MAX = 64 };

static void add_line(const cJSON *root, struct buffer *out) {
	auto_free char *text = json_print(root, false);
	buffer_add_text(out, text);
	buffer_add_text(out, "\n");
}

static void reply(const char *id, const char *key, cJSON *value, struct buffer *out) {
	auto_json cJSON *root = json_object();
	json_put(root, "jsonrpc", json_text("2.0"));
	if (id)
		json_put(root, "id", json_raw(id));
	json_put(root, key, value);
	add_line(root, out);
}

void mcp_notify_progress(const char *token, uint64_t progress, const char *text,
                         struct buffer *out) {
	auto_json cJSON *root = json_object();
	json_put(root, "jsonrpc", json_text("2.0"));
	json_put(root, "method", json_text("notifications/progress"));
	cJSON *params = json_put(root, "params", json_object());
	json_put(params, "progressToken", json_raw(token));
	json_put(params, "progress", json_count(progress));
	json_put(params, "message", json_text(text));
	add_line(root, out);
}

static cJSON *error_object(enum mcp_code code, const char *text) {
	cJSON *error = json_object();
	json_put(error, "code", xcheck(cJSON_CreateNumber(code)));
	json_put(error, "message", json_text(text));
	return error;
}

void mcp_refuse(const char *id, enum mcp_code code, const char *text, struct buffer *out) {
	reply(id, "error", error_object(code, text), out);
}

void mcp_refuse_unknown(const struct mcp_peer *peer, enum mcp_code code, const char *text,
                        struct buffer *out) {
	mcp_refuse(peer->wants_null_id ? "null" : NULL, code, text, out);
}

static enum mcp_action refuse(const struct mcp_message *message, enum mcp_code code,
                              const char *text, struct buffer *out) {
	mcp_refuse(message->id, code, text, out);
	return MCP_NOTHING;
}

static cJSON *server_info(void) {
	return json_raw("{\"name\":\"agentrun\",\"version\":\"" AGENTRUN_VERSION "\"}");
}

static cJSON *all_versions(void) {
	auto_strlist struct strlist versions = { 0 };
	strlist_split(&versions, MODERN " " LEGACY, " ");
	return json_texts(&versions);
}

void mcp_answer(const struct mcp_message *message, cJSON *result, struct buffer *out) {
	if (message->is_modern) {
		json_put(result, "resultType", json_text("complete"));
		json_put(json_put(result, "_meta", json_object()), META "serverInfo", server_info());
	}
	reply(message->id, "result", result, out);
}

/* Returns NULL unless `id` is a string or a whole number. */
static char *id_to_json(const cJSON *id) {
	if (json_string(id)) {
		auto_json cJSON *text = json_text(id->valuestring);
		return json_print(text, false);
	}
	if (!cJSON_IsNumber(id) || id->valuedouble >= LARGEST_EXACT_INTEGER ||
	    id->valuedouble <= -LARGEST_EXACT_INTEGER)
		return NULL;
	const int64_t number = (int64_t)id->valuedouble;
	return (double)number == id->valuedouble ? xasprintf("%" PRId64, number) : NULL;
}

/* Tells the client not to cache the result, because the tools depend on the command line. */
static cJSON *new_result(const struct mcp_message *message) {
	cJSON *result = json_object();
	if (message->is_modern) {
		json_put(result, "ttlMs", json_count(0));
		json_put(result, "cacheScope", json_text("private"));
	}
	return result;
}

/* Returns NULL if the message's protocol revision has no such method. */
static cJSON *method_result(const struct mcp_message *message, const char *method,
                            const cJSON *params, struct mcp_peer *peer) {
	static const char capabilities[] = "{\"tools\":{}}";
	const char *wanted = json_string(json_member(params, "protocolVersion"));
	if (!text_has_word(message->is_modern ? "server/discover tools/list"
	                                      : "initialize ping tools/list",
	                   " ", method))
		return NULL;
	cJSON *result = new_result(message);
	if (text_equal(method, "tools/list")) {
		json_put(result, "tools", json_raw(peer->tools.data));
	} else if (text_equal(method, "server/discover")) {
		json_put(result, "supportedVersions", all_versions());
		json_put(result, "capabilities", json_raw(capabilities));
	} else if (text_equal(method, "initialize")) {
		const char *agreed = wanted && text_has_word(LEGACY, " ", wanted) ? wanted : LATEST_LEGACY;
		peer->wants_null_id = !text_equal(agreed, LATEST_LEGACY);
		json_put(result, "protocolVersion", json_text(agreed));
		json_put(result, "capabilities", json_raw(capabilities));
		json_put(result, "serverInfo", server_info());
	}
	return result;
}

/* Sets message->is_modern. Returns false if it has replied with an error instead. */
static bool negotiate_version(struct mcp_message *message, const char *method, const cJSON *params,
                              struct buffer *out) {
	const cJSON *meta = json_member(params, "_meta"),
				*stated = json_member(meta, META "protocolVersion");
	const char *version = json_string(stated);
	if (version && !text_has_word(MODERN " " LEGACY, " ", version)) {
		cJSON *error = error_object(MCP_UNSUPPORTED_VERSION, "Unsupported protocol version");
		cJSON *data = json_put(error, "data", json_object());
		json_put(data, "supported", all_versions());
		json_put(data, "requested", json_text(version));
		reply(message->id, "error", error, out);
		return false;
	}
	message->is_modern =
		text_equal(method, "server/discover") ||
		(stated && !text_equal(method, "initialize") && (!version || text_equal(version, MODERN)));
	if (!message->is_modern ||
	    (version && cJSON_IsObject(json_member(meta, META "clientCapabilities"))))
		return true;
	refuse(message, MCP_INVALID_PARAMS,
	       "_meta needs " META "protocolVersion and " META "clientCapabilities", out);
	return false;
}

static enum mcp_action handle_request(struct mcp_message *message, const char *method,
                                      struct mcp_peer *peer, struct buffer *out) {
	const cJSON *params = json_member(message->root, "params");
	if (params && !cJSON_IsObject(params))
		return refuse(message, MCP_INVALID_PARAMS, "params must be an object", out);
	if (!negotiate_version(message, method, params, out))
		return MCP_NOTHING;
	if (text_equal(method, "tools/call")) {
		message->tool = json_string(json_member(params, "name"));
		message->arguments = json_member(params, "arguments");
		message->progress_token =
			id_to_json(json_member(json_member(params, "_meta"), "progressToken"));
		if (message->arguments && !cJSON_IsObject(message->arguments))
			return refuse(message, MCP_INVALID_PARAMS, "arguments must be an object", out);
		return MCP_CALL;
	}
	cJSON *result = method_result(message, method, params, peer);
	if (!result)
		return refuse(message, MCP_NO_SUCH_METHOD, "Method not found", out);
	mcp_answer(message, result, out);
	return MCP_NOTHING;
}

bool mcp_split_batch(const struct buffer *line, struct strlist *messages) {
	const char *text = buffer_text(line);
	size_t fault_at;
	auto_json cJSON *list = text[strspn(text, " \t\r")] == '['
	                            ? json_read(line, JSON_MESSAGE, &fault_at, &(struct error){ 0 })
	                            : NULL;
	if (!list || !list->child || cJSON_GetArraySize(list) > BATCH_MAX)
		return false;
	for (const cJSON *item = list->child; item; item = item->next) {
		const char *start = text + json_offset(item);
		const char *end =
			item->next ? memrchr(text, ',', json_offset(item->next)) : strrchr(text, ']');
		strlist_adopt(messages, xcheck(strndup(start, (size_t)(end - start))));
	}
	return true;
}

enum mcp_action mcp_receive(const struct buffer *line, struct mcp_peer *peer,
                            struct mcp_message *message, struct buffer *out) {
	struct error err;
	size_t fault_at;
	*message = (struct mcp_message){ .root = json_read(line, JSON_MESSAGE, &fault_at, &err) };
	if (!message->root) {
		auto_free char *text = xasprintf("Parse error at byte %zu: %s", fault_at + 1, err.message);
		mcp_refuse_unknown(peer, MCP_PARSE_ERROR, text, out);
		return MCP_NOTHING;
	}
	const cJSON *root = message->root, *id = json_member(root, "id");
	const char *method = json_string(json_member(root, "method"));
	const char *version = json_string(json_member(root, "jsonrpc"));
	message->id = id_to_json(id);
	if (!method && (json_member(root, "result") || json_member(root, "error")))
		return MCP_NOTHING; /* Replying to a response could start an endless exchange. */
	if (!method || !version || !text_equal(version, "2.0") || (id && !message->id)) {
		static const char fix[] = "Invalid request: send a JSON-RPC 2.0 object with a method, and "
								  "a string or an integer as any id; or an array of up to 64";
		if (message->id)
			return refuse(message, MCP_INVALID_REQUEST, fix, out);
		mcp_refuse_unknown(peer, MCP_INVALID_REQUEST, fix, out);
		return MCP_NOTHING;
	}
	if (id)
		return handle_request(message, method, peer, out);
	if (text_equal(method, "notifications/cancelled"))
		message->id = id_to_json(json_member(json_member(root, "params"), "requestId"));
	return message->id ? MCP_CANCEL : MCP_NOTHING;
}

void mcp_message_free(struct mcp_message *message) {
	cJSON_Delete(message->root);
	free(message->id);
	free(message->progress_token);
	*message = (struct mcp_message){ 0 };
}
