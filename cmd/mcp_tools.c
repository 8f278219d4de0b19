#include "mcp_tools.h"

#include <string.h>

#include "base/text/escape.h"
#include "base/text/json_read.h"
#include "base/text/text.h"
#include "config/settings.h"

const struct mcp_tool mcp_tools[TOOL_COUNT] = {
	{ TOOL_RUN_CODE, "run_code", "Runs source code", "language code",
	  "repl stdin files cwd timeout", false },
	{ TOOL_RUN_COMMAND, "run_command", "Runs a command, with no shell unless you name one,", "argv",
	  "stdin files cwd timeout", false },
	{ TOOL_READ, "read_file",
	  "Reads a file in the sandbox. A short report comes first, and says if there is more. The "
	  "text follows exactly as it is, so it can be edited and given to write_file. A PNG or JPEG "
	  "file comes back as an image, and any other that is not UTF-8 text as base64.",
	  "path", "offset limit cwd", true },
	{ TOOL_WRITE, "write_file",
	  "Creates a file in the sandbox, and the folders above it, or replaces all of its contents.",
	  "path content", "cwd", true },
	{ TOOL_LIST, "list_files",
	  "Lists a folder in the sandbox: one path a line, sorted, with / after a folder and with "
	  "JSON's "
	  "escapes for odd characters. It does not follow links or go into .git.",
	  "", "path depth cwd", true },
};

const struct mcp_tool *mcp_tools_find(const char *name, bool has_session) {
	for (const struct mcp_tool *tool = mcp_tools; name && tool < mcp_tools + TOOL_COUNT; tool++)
		if (text_equal(tool->name, name) && (has_session || !tool->is_for_files))
			return tool;
	return NULL;
}

bool mcp_tools_takes(const struct mcp_tool *tool, const char *argument) {
	return text_has_word(tool->required, " ", argument) ||
	       text_has_word(tool->optional, " ", argument);
}

/* Under a strict schema, a model must give every argument. */
static bool is_empty(const cJSON *value) {
	return cJSON_IsNull(value) || (cJSON_IsString(value) && *value->valuestring == '\0') ||
	       ((cJSON_IsArray(value) || cJSON_IsObject(value)) && !value->child);
}

/* A strict schema cannot have an object with free keys, so `files` is a list in it. One that is
 * malformed stays a list, which the request refuses. */
static void key_files_by_path(cJSON *files) {
	if (!cJSON_IsArray(files) || cJSON_GetArraySize(files) > GIVEN_FILES_MAX)
		return;
	auto_json cJSON *keyed = json_object();
	const cJSON *item;
	cJSON_ArrayForEach(item, files) {
		const char *path = json_string(json_member(item, "path"));
		const cJSON *content = json_member(item, "content");
		if (!path || !content || cJSON_GetArraySize(item) != 2 || json_member(keyed, path))
			return;
		json_put_copied(keyed, path, xcheck(cJSON_Duplicate(content, true)));
	}
	cJSON *const list = files->child;
	files->child = keyed->child;
	keyed->child = list;
	files->type ^= cJSON_Array | cJSON_Object;
}

/* The tools that run something also take a request's keys, but not those that say who is calling.
 */
static bool is_known(const struct mcp_tool *tool, const char *name) {
	return mcp_tools_takes(tool, name) || (!tool->is_for_files && settings_is_request_key(name) &&
	                                       !text_has_word("tenant request_id", " ", name));
}

/* Gemini CLI adds wait_for_previous for its own use. */
static bool is_idle(const struct mcp_tool *tool, const cJSON *member) {
	return text_equal(member->string, "wait_for_previous") ||
	       (is_empty(member) && !text_has_word(tool->required, " ", member->string));
}

const cJSON *mcp_tools_arguments(cJSON *message, struct strlist *warnings) {
	enum { NAMES_SHOWN = 200 };
	cJSON *params = cJSON_GetObjectItemCaseSensitive(message, "params");
	cJSON *arguments = cJSON_GetObjectItemCaseSensitive(params, "arguments");
	const struct mcp_tool *tool = mcp_tools_find(json_string(json_member(params, "name")), true);
	auto_buffer struct buffer ignored = { 0 };
	for (cJSON *member = tool && arguments ? arguments->child : NULL, *next; member;
	     member = next) {
		const char *name = member->string;
		next = member->next;
		if (!is_idle(tool, member) && !is_known(tool, name) && ignored.size < NAMES_SHOWN) {
			buffer_add_text(&ignored, ignored.size > 0 ? ", \"" : "\"");
			escape_json(&ignored, name, strnlen(name, NAMES_SHOWN));
			buffer_add_text(&ignored, "\"");
		}
		if (is_idle(tool, member) || !is_known(tool, name))
			cJSON_Delete(cJSON_DetachItemViaPointer(arguments, member));
	}
	if (ignored.size > 0)
		strlist_adopt(warnings, xasprintf("%s ignored %s, which it does not take.", tool->name,
		                                  ignored.data));
	key_files_by_path(cJSON_GetObjectItemCaseSensitive(arguments, "files"));
	return arguments;
}

int mcp_tools_check(const struct mcp_tool *tool, const cJSON *arguments, struct error *err) {
	auto_strlist struct strlist names = { 0 };
	strlist_split(&names, tool->required, " ");
	for (size_t i = 0; i < names.count; i++) {
		if (!json_member(arguments, names.items[i])) {
			auto_free char *required = strlist_join(&names, " and ");
			error_set(err, ERROR_USAGE, "%s needs the argument %s", tool->name, names.items[i]);
			return error_hint(err, "give it %s", required);
		}
	}
	/* An argument such as "append" must not be ignored, or the file would be lost. */
	for (const cJSON *member = arguments ? arguments->child : NULL;
	     member && tool->kind == TOOL_WRITE; member = member->next) {
		if (!is_idle(tool, member) && !is_known(tool, member->string)) {
			error_set(err, ERROR_USAGE, "%s has no argument %.100s", tool->name, member->string);
			return error_hint(err, "it takes path, content and cwd, and replaces the whole file");
		}
	}
	return 0;
}
