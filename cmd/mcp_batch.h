/* mcp_batch.h: gathers the replies to a JSON-RPC batch, which go out as one array. */
#pragma once

#include "base/buffer.h"

struct mcp_batch {
	size_t holders; /* its reader, and its calls that are neither answered nor cancelled */
	struct buffer replies;
};

/* The caller is its first holder. */
struct mcp_batch *mcp_batch_create(void);
/* `reply` is one line, or empty. */
void mcp_batch_add(struct mcp_batch *batch, const struct buffer *reply);
/* The last holder frees it, and gets the array in `out` if there is any reply. */
void mcp_batch_release(struct mcp_batch *batch, struct buffer *out);
