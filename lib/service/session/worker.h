/* worker.h: serves one client's call. Runs in: a fork of a session's supervisor, which takes on the
 * client's streams, folder and signals, and so acts as that client would. */
#pragma once

#include "service/session/session.h"

/* Returns the exit status. `words` starts with the client's verb, and ends with NULL. */
typedef int session_handler(struct session *session, char *const *words);

struct worker_call {
	int client;
	pid_t client_pid;
	mode_t umask;
	struct fd_list fds; /* of enum control_fd */
};

_Noreturn void session_worker_main(struct session *session, const struct worker_call *call,
                                   session_handler *handle);
/* A path such as /dev/fd/63 names a descriptor of the client's. Returns one that does so here too.
 */
const char *session_worker_path(struct request *request, const char *path);
