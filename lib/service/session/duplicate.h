/* duplicate.h: copies a session's files for `session start --from`. Runs in: the client.
 * The original's files are hostile, and its processes may be running. */
#pragma once

#include "service/session/store.h"

/* `draft` is the new session's folder, whose files/ has its empty folders. */
int duplicate_session(const struct session_store *original, int draft,
                      const struct host_identity *owner, struct error *err);
