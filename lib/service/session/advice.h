/* advice.h: tells the user what to do about a session's change that cannot be applied. */
#pragma once

#include "service/session/session.h"

/* How to settle a conflict at `path`. The caller frees it. */
char *advice_for_conflict(const struct session *session, const char *path);
/* Rewrites the hint of an error from hold_check_kept for a session. Returns -1. */
int advice_for_held(const struct session *session, struct error *err);
