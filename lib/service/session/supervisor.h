/* supervisor.h: the process that keeps one session running. It is trusted, runs with its caller's
 * rights, and takes calls only from that user. It exits when the session is stopped, has been idle
 * for long enough, or loses its sandbox; the next command starts another. */
#pragma once

#include "service/session/worker.h"

/* Expects the descriptors that service/session/client.h names. Returns the exit status. */
int supervisor_main(const char *name, session_handler *handle);
