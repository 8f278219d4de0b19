/* mcp_protocol.h: parses and answers Model Context Protocol messages. It supports the legacy
 * revisions, which open with `initialize`, and the modern one, 2026-07-28, which has no handshake.
 * It does no I/O. Replies are appended to `out`, one to a line. */
#pragma once

#include "base/buffer.h"
#include "base/text/json_read.h"

enum mcp_code {
	MCP_PARSE_ERROR = -32700,
	MCP_INVALID_REQUEST = -32600,
	MCP_NO_SUCH_METHOD = -32601,
	MCP_INVALID_PARAMS = -32602,
	MCP_INTERNAL_ERROR = -32603,
	MCP_UNSUPPORTED_VERSION = -32022,
};

/* What the server must still do after mcp_receive. */
enum mcp_action { MCP_NOTHING, MCP_CALL, MCP_CANCEL };

struct mcp_message {
	cJSON *root;
	char *id; /* as JSON; for MCP_CANCEL, the id of the call to cancel */
	bool is_modern;
	const char *tool; /* NULL if the call names none */
	const cJSON *arguments;
	char *progress_token; /* as JSON; NULL if the client wants no progress */
};

struct mcp_peer {
	struct buffer tools; /* the JSON array for tools/list */
	/* Before 2025-11-25, an error whose request is unknown had a null id. Now it has none. */
	bool wants_null_id;
};

/* Adds the text of each message, if `line` is a JSON-RPC batch of an acceptable size. */
bool mcp_split_batch(const struct buffer *line, struct strlist *messages);
/* The caller frees `message` in any case. */
enum mcp_action mcp_receive(const struct buffer *line, struct mcp_peer *peer,
                            struct mcp_message *message, struct buffer *out);
/* Takes ownership of `result`. */
void mcp_answer(const struct mcp_message *message, cJSON *result, struct buffer *out);
void mcp_refuse(const char *id, enum mcp_code code, const char *text, struct buffer *out);
void mcp_refuse_unknown(const struct mcp_peer *peer, enum mcp_code code, const char *text,
                        struct buffer *out);
/* `progress` must be higher than in the token's previous notification. */
void mcp_notify_progress(const char *token, uint64_t progress, const char *text,
                         struct buffer *out);
void mcp_message_free(struct mcp_message *message);
