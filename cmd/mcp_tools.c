#include "mcp_tools.h"

#include "base/text/json_read.h"
#include "base/text/text.h"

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

const cJSON *mcp_tools_arguments(const cJSON *message) {
	return json_member(json_member(message, "params"), "arguments");
}

bool mcp_tools_takes(const struct mcp_tool *tool, const char *argument) {
	return text_has_word(tool->required, " ", argument) ||
	       text_has_word(tool->optional, " ", argument);
}

/* The tools that run something also take a request's keys, which settings_from_request checks. */
int mcp_tools_check(const struct mcp_tool *tool, const cJSON *arguments, struct error *err) {
	auto_strlist struct strlist names = { 0 };
	const cJSON *member;
	strlist_split(&names, tool->required, " ");
	for (size_t i = 0; i < names.count; i++) {
		if (!json_member(arguments, names.items[i])) {
			auto_free char *required = strlist_join(&names, " and ");
			error_set(err, ERROR_USAGE, "%s needs the argument %s", tool->name, names.items[i]);
			return error_hint(err, "give it %s", required);
		}
	}
	strlist_split(&names, tool->optional, " ");
	cJSON_ArrayForEach(member, arguments) {
		if (tool->is_for_files && !strlist_has(&names, member->string)) {
			auto_free char *known = strlist_join(&names, ", ");
			error_set(err, ERROR_USAGE, "%s has no argument %.100s", tool->name, member->string);
			return error_hint(err, "it takes %s", known);
		}
	}
	return 0;
}
