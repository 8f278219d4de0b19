/* mcp_tools.h: run_code and run_command. Runs in: a worker, since each uses up its `request`, which
 * is the command line's and not yet prepared. A call's arguments are a model's. */
#pragma once

#include "request/request.h"

bool mcp_tools_has(const char *name);
/* The array for tools/list; NULL if no run could be made with these options. */
cJSON *mcp_tools_describe(struct request *request, struct error *err);
/* The result of tools/call. `arguments` may be NULL. */
cJSON *mcp_tools_call(struct request *request, const char *name, const cJSON *arguments);
