/* mcp_session.h: mcp --session. Each of the scheduler's workers is a client of the session, so a
 * cancelled call or a killed server ends its commands as any other caller's would.
 *
 *     server --- job ---> worker --- the message as stdin ---> session's worker
 *                                <-- the content as stdout --- (mcp_session_worker.c) */
#pragma once

#include "service/job.h"
#include "service/session/session.h"

#define MCP_VERB_CALL "mcp-call"   /* then the request id, and the path of the server's output */
#define MCP_VERB_TOOLS "mcp-tools" /* then MCP_WORD_PRIVATE, if it is */
#define MCP_WORD_PRIVATE "private"

struct mcp_session {
	int janitor; /* -1 unless the session is private */
};

#define MCP_SESSION_INIT ((struct mcp_session){ .janitor = -1 })

/* Starts or joins the session of `request`, or a private one if that names none, and appends the
 * array for tools/list. With `joins_any`, the session may have any options. mcp_session_close must
 * follow, even after a failure. */
int mcp_session_open(struct mcp_session *session, struct request *request, bool joins_any,
                     struct buffer *tools, struct error *err);
/* For struct service. */
int mcp_session_forward(const struct request *request, const struct job *job,
                        struct buffer *answer);
/* Ends a private session. */
int mcp_session_close(struct mcp_session *session, struct error *err);

/* In the session's worker: serves either verb, which is words[0], and returns the exit status. */
int mcp_session_serve(struct session *session, char *const *words);
