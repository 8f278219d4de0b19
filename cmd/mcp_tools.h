/* mcp_tools.h: the table of tools. A model writes the arguments of a call, so they are not
 * trusted. */
#pragma once

#include "base/error.h"
#include "base/strlist.h"
#include "base/text/json.h"

enum mcp_tool_kind {
	TOOL_RUN_CODE,
	TOOL_RUN_COMMAND,
	TOOL_READ,
	TOOL_WRITE,
	TOOL_LIST,
	TOOL_COUNT
};

struct mcp_tool {
	enum mcp_tool_kind kind;
	const char *name, *purpose;
	const char *required, *optional; /* argument names, separated by spaces */
	bool is_for_files;               /* only a session has it */
};

extern const struct mcp_tool mcp_tools[TOOL_COUNT];

/* NULL if this server has no such tool. `name` may be NULL. */
const struct mcp_tool *mcp_tools_find(const char *name, bool has_session);
/* The arguments in a tools/call message, or NULL. They are first put in a request's form, and rid
 * of what clients add and models leave empty. `warnings` gets the names of any others that go. */
const cJSON *mcp_tools_arguments(cJSON *message, struct strlist *warnings);
bool mcp_tools_takes(const struct mcp_tool *tool, const char *argument);
/* Checks that the required arguments are there, and that write_file has no others. `arguments` may
 * be NULL. */
int mcp_tools_check(const struct mcp_tool *tool, const cJSON *arguments, struct error *err);
