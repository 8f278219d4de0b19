/* client.h: reaches a session's supervisor, and starts one if there is none.
 * Runs in: whatever calls agentrun for a session. It hands over its words and its streams, passes
 * signals on, and waits for the exit status. */
#pragma once

#include "service/session/control.h"
#include "service/session/store.h"

/* The hidden subcommand that runs a supervisor, and the descriptors that it inherits. */
#define CLIENT_SUPERVISOR_WORD "--supervise-session"
enum { CLIENT_LOCK_FD = 3, CLIENT_READY_FD = 4 };

struct client_call {
	enum control_kind kind;
	const char *verb;   /* tells the worker what the words are for */
	char *const *words; /* ends with NULL */
	int stdio[3];
};

/* Has a worker serve the call, and returns its exit status, or -1. If the session is stopped, a
 * command starts it. A review instead returns 0 with the store's lock held, for the caller to do
 * the work itself. */
int client_call(struct session_store *store, const struct client_call *call, struct error *err);
/* Returns once the session takes commands. */
int client_start(struct session_store *store, struct error *err);
/* Returns once the session has no process left, with the store's lock held. */
int client_stop(struct session_store *store, struct error *err);
/* The number of its processes, or -1 if it is stopped. */
int client_count_processes(const struct session_store *store);
/* Binds the control socket, for the supervisor. */
int client_listen(const struct session_store *store, struct error *err);
