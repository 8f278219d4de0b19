/* command.h: runs one command in a session. Runs in: a session's worker, which has the session's
 * request to itself, and adds the command's options to it. */
#pragma once

#include "report/result.h"
#include "service/session/session.h"

/* Call it first, so that even a refusal names the session. `result` comes from result_start. */
void session_command_begin(struct session *session, struct result *result);
/* With no -C, has the command start in the caller's folder if that is in the workspace. Call it
 * before the command's options are parsed. */
void session_command_follow_caller(struct session *session);
/* After they are parsed. */
int session_command_prepare(struct session *session, struct error *err);
void session_command_execute(struct session *session, struct result *result);
