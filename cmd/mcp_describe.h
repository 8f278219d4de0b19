/* mcp_describe.h: tells a model what the tools do, with this server's own limits and grants.
 * Runs in: the server, or in its session's worker. */
#pragma once

#include "config/request.h"

struct mcp_session_facts {
	uint64_t idle_ms;
	bool is_private; /* it ends with the server */
};

/* Appends the array for tools/list. `request` is prepared, and `session` is NULL without one. */
void mcp_describe(const struct request *request, const struct mcp_session_facts *session,
                  struct buffer *out);
