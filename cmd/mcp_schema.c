#include "mcp_schema.h"

#include "base/alloc.h"
#include "base/text/text.h"

#define STRING "{\"type\":\"string\"}"
#define TEXT_OR_BASE64 \
	"[" STRING ",{\"type\":\"object\",\"properties\":{\"base64\":" STRING \
	"},\"required\":[\"base64\"],\"additionalProperties\":false}]"
#define FILE_ITEM \
	"{\"type\":\"object\",\"properties\":{\"path\":" STRING \
	",\"content\":{\"anyOf\":" TEXT_OR_BASE64 \
	"}},\"required\":[\"path\",\"content\"],\"additionalProperties\":false}"

static const struct argument {
	const char *name, *type, *help;
	const char *key, *value; /* one more member of its schema, as JSON */
} arguments[] = {
	{ "language", "string", .help = "The code's language." },
	{ "code", "string", .help = "The source code. Print what you want to see." },
	{ "repl", "boolean",
	  .help = "False runs python or node as a program of its own, which shares no variables." },
	{ "argv", "array", "The command, and then each argument.", "items", STRING },
	{ "stdin", "string", .help = "Standard input." },
	{ "files", "array", "Inputs for this call alone, with paths in the working directory.", "items",
	  FILE_ITEM },
	{ "path", "string",
	  .help = "Absolute, or relative to cwd. It is taken literally, with no ~ or glob." },
	{ "content", NULL, "All of the file: text, or {\"base64\": \"...\"}.", "anyOf",
	  TEXT_OR_BASE64 },
	{ "offset", "integer", "The first line to read; 1 if not given.", "minimum", "1" },
	{ "limit", "integer", "The most lines to read; 2000 if not given.", "minimum", "1" },
	{ "depth", "integer", "How many levels to list; 1 if not given.", "minimum", "1" },
	{ "cwd", "string",
	  .help = "The folder to start in: absolute, or relative to the working directory." },
	{ "timeout", "string", .help = "A shorter wall time, such as \"5s\"." },
};

cJSON *mcp_schema(const struct mcp_tool *tool, bool has_session, const struct strlist *languages) {
	auto_strlist struct strlist required = { 0 };
	cJSON *schema = json_object();
	json_put(schema, "type", json_text("object"));
	cJSON *properties = json_put(schema, "properties", json_object());
	for (const struct argument *row = arguments; row < arguments + COUNT_OF(arguments); row++) {
		if (!mcp_tools_takes(tool, row->name) ||
		    text_equal(row->name, has_session ? "files" : "repl"))
			continue;
		cJSON *property = json_put(properties, row->name, json_object());
		if (row->type)
			json_put(property, "type", json_text(row->type));
		json_put(property, "description", json_text(row->help));
		if (row->key)
			json_put(property, row->key, json_raw(row->value));
		if (text_equal(row->name, "language"))
			json_put(property, "enum", json_texts(languages));
	}
	strlist_split(&required, tool->required, " ");
	json_put(schema, "required", json_texts(&required));
	return schema;
}
