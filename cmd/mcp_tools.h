/* mcp_tools.h: the tools run_code and run_command. A model writes the arguments of a call, so they
 * are not trusted. */
#pragma once

#include "config/request.h"
#include "report/result.h"

bool mcp_tools_has(const char *name);
/* Sets the output options that every call needs in the command line's request. */
void mcp_tools_configure(struct request *request);
/* The array for tools/list; NULL if no run could be made with these options. */
cJSON *mcp_tools_describe(const struct request *original, struct error *err);
/* Checks that the tool's required arguments are present. `arguments` may be NULL. */
int mcp_tools_check(const char *name, const cJSON *arguments, struct error *err);
/* Appends the array that is a call's `content`. */
void mcp_tools_answer(const struct request *request, const struct result *result,
                      struct buffer *answer);
