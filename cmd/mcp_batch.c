#include "mcp_batch.h"

#include "base/alloc.h"

struct mcp_batch *mcp_batch_create(void) {
	struct mcp_batch *batch = xrealloc(NULL, 1, sizeof *batch);
	*batch = (struct mcp_batch){ .holders = 1 };
	return batch;
}

void mcp_batch_add(struct mcp_batch *batch, const struct buffer *reply) {
	if (reply->size == 0)
		return;
	buffer_add_text(&batch->replies, batch->replies.size > 0 ? "," : "[");
	buffer_add(&batch->replies, reply->data, reply->size - 1);
}

void mcp_batch_release(struct mcp_batch *batch, struct buffer *out) {
	if (--batch->holders > 0)
		return;
	if (batch->replies.size > 0)
		buffer_printf(out, "%s]\n", batch->replies.data);
	buffer_free(&batch->replies);
	free(batch);
}
