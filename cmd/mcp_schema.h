/* mcp_schema.h: the JSON Schema of a tool's arguments. */
#pragma once

#include "mcp_tools.h"

cJSON *mcp_schema(const struct mcp_tool *tool, bool has_session, const struct strlist *languages);
