/* session.h: an open session: its options, its files and, while it runs, its sandbox.
 *
 *     client --- control socket ---> supervisor ---> init ---> commands
 *        \                              | fork        ^
 *         `---- streams and status --- worker --------'
 *
 * The supervisor owns the sandbox and the mirror of the workspace. For each client it forks a
 * worker, which parses that client's words, uses its streams, and has a copy of this struct. A
 * client opens a stopped session itself, with no sandbox, to review its files. */
#pragma once

#include "files/mirror/mirror.h"
#include "sandbox/sandbox.h"
#include "service/session/definition.h"
#include "service/session/disk.h"
#include "service/session/order.h"

struct session {
	struct session_store *store;
	struct session_definition definition;
	struct request request; /* prepared, with no command */
	struct mirror_config files;
	struct strlist skipped; /* for `files` */
	struct mirror *mirror;
	struct strlist hints; /* for the next result */
	bool apply_is_due;    /* changes may be waiting that no apply has taken */

	/* The rest is only for a session that runs. */
	struct sandbox_spec spec;
	char *files_path; /* for `spec` */
	struct sandbox *sandbox;
	struct disk_meter disk;
	uint64_t commands;
	int64_t memory_kills; /* when the latest command came */
	bool is_restarted;    /* and no result has said so yet */
	bool must_restart;    /* a guard has failed, so the sandbox cannot go on */
	int supervisor;       /* in a worker, the socket to it; otherwise -1 */
};

/* The caller holds the store's lock. session_close must follow, even after a failure. With `runs`,
 * this starts the sandbox. */
int session_open(struct session *session, struct session_store *store, bool runs,
                 struct error *err);
void session_close(struct session *session);
/* Whether the host's workspace is still the folder that was opened. */
bool session_is_in_place(const struct session *session);

/* review.c: has the order carried out, by the supervisor if this is a worker. */
void session_ask(struct session *session, const struct order *order, struct answer *answer);
/* Lets a worker read the new bytes of an answer's changes. */
void session_attach_source(const struct session *session, struct change_set *set);
