/* mcp_files.h: read_file, write_file and list_files. Each is an ordinary command in the session, so
 * it reaches only what any command could, and is applied and logged like one.
 * Runs in: a session's worker. The arguments and the command's output are hostile. */
#pragma once

#include "mcp_content.h"
#include "mcp_tools.h"

struct mcp_file_call {
	enum mcp_tool_kind kind;
	uint64_t offset, limit, depth;
	size_t text_max; /* the session's --max-output */
	bool has_image_name;
};

/* Gives `request` the tool's command, as settings_from_request would. `arguments` may be NULL. */
int mcp_files_plan(const struct mcp_tool *tool, const cJSON *arguments, struct request *request,
                   struct mcp_file_call *call, struct error *err);
/* Takes the command's output out of `result`, or rewrites it there, for mcp_content_with. */
void mcp_files_present(const struct mcp_file_call *call, struct result *result,
                       struct mcp_extras *extras);
