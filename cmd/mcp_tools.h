/* mcp_tools.h: run_code and run_command. A call's arguments are a model's. */
#pragma once

#include "config/request.h"
#include "report/result.h"

bool mcp_tools_has(const char *name);
/* Gives the command line's request what every call needs. */
void mcp_tools_fit(struct request *request);
/* The array for tools/list; NULL if no run could be made with these options. */
cJSON *mcp_tools_describe(const struct request *original, struct error *err);
/* `arguments` may be NULL. */
int mcp_tools_check(const char *name, const cJSON *arguments, struct error *err);
/* Appends the array that is a call's `content`. */
void mcp_tools_answer(const struct request *request, const struct result *result,
                      struct buffer *answer);
