/* repl.h: --repl. The command is a small client, in LAYOUT_REPL, of an interpreter that stays in
 * the session as a background process. Runs in: a session's worker. What the client leaves in the
 * command's folder is hostile. */
#pragma once

#include "report/result.h"
#include "service/session/session.h"

/* Replaces the prepared command with that client. */
int repl_prepare(struct request *request, struct error *err);
/* One language's calls and its interpreter share a tag, so its CPU time is theirs, and code that
 * ignores an interrupt is killed together with it. */
uint64_t repl_tag(const struct request *request);
void repl_begin(const struct session *session, struct result *result);
/* Takes the figures, and notes whether the variables were lost. */
void repl_finish(const struct session *session, bool was_killed, struct result *result);
