/* store.h: the caller's sessions on disk, as agentrun-sessions(7) describes them.
 * Runs in: a session's clients and its supervisor. Only the folders in files/ are hostile. */
#pragma once

#include "config/request.h"

enum { SESSION_FORMAT = 1 };

/* What `session start` fixed. */
struct session_definition {
	char id[SANDBOX_ID_LENGTH + 1];
	char *options;                 /* the text of a policy that holds them all */
	char *policy_name, *workspace; /* the second is NULL if there is none */
	struct digest policy_sha256;
	struct strlist policy_files; /* which no apply may replace */
	char *search_path;           /* the caller's PATH, on which toolchains are found */
	uint64_t idle_ms;
	bool is_locked;
};

struct session_store {
	const char *name;
	char *path;
	int folder;
	int lock; /* -1 unless this process holds it */
};

#define SESSION_STORE_INIT ((struct session_store){ .folder = -1, .lock = -1 })

/* An unknown name fails with errnum ENOENT, and the hint lists the known ones. */
int session_store_open(const char *name, struct session_store *store, struct error *err);
/* Makes a session, with a copy of the files of `original` unless that is NULL. Returns 0 if the
 * name is taken, and 1 if it made one. */
int session_store_create(const char *name, const struct session_definition *definition,
                         const struct session_store *original, struct error *err);
/* The names, sorted. */
int session_store_list(struct strlist *names, struct error *err);
/* The caller must hold the lock. */
int session_store_remove(struct session_store *store, struct error *err);
void session_store_close(struct session_store *store);

/* The lock belongs to the supervisor, or to a client that works on a stopped session. Returns 0 if
 * another process has it, and 1 once this one does and no process of an earlier sandbox is left. */
int session_store_try_lock(struct session_store *store, struct error *err);

/* What changes as a session is used. */
struct session_state {
	uint64_t commands;
	bool is_filled;    /* the workspace and the --in files have been copied in */
	bool has_run;      /* a sandbox has been started before */
	bool has_rebooted; /* since then */
	struct timespec used_at;
};

struct session_state session_store_read_state(const struct session_store *store);
/* Records the count of commands, and that the session is in use by the sandbox of `init`. */
int session_store_write_state(const struct session_store *store, uint64_t commands, pid_t init,
                              struct error *err);
/* Who owns the session's files. */
int session_store_owner(const struct session_store *store, struct host_identity *owner,
                        struct error *err);

#define auto_session_store __attribute__((cleanup(session_store_close)))
