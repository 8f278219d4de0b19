/* request.h: everything that one run is asked to do. Runs in: the supervisor; the caller is
 * trusted up to the lock. Plain strings point into the command line or `owned`. */
#pragma once

#include "backend/backend.h"
#include "config/cases.h"
#include "config/network.h"
#include "config/policy.h"
#include "config/program/source.h"
#include "files/changes.h"
#include "files/git/settings.h"
#include "image/store.h"
#include "spec/grants.h"
#include "spec/limits.h"
#include "spec/sandbox_spec.h"

enum format { FORMAT_JSON, FORMAT_TEXT, FORMAT_RAW };

enum { REQUEST_ID_MAX = 256 };

/* The options of a server: batch or mcp. */
struct service_options {
	const char *name; /* of its subcommand; NULL for any other */
	uint64_t jobs, warm;
	bool preloads, no_fork;
	struct strlist preload; /* the modules */
	const char *shard, *resume_path, *requests_path;
	const char *answers_path; /* the file behind the server's stdout; a worker has another stdout */
};

/* What makes a request a session's. All of it is zero for a one-shot run. */
struct session_options {
	const char *name;
	const char *id; /* in a server, of the session that it serves */
	const char *from;
	uint64_t idle_ms;
	bool repl;
	/* The request holds a session's options, and so takes only those of a single command. */
	bool is_started;
	/* For a command: the session's copy of the workspace, and the command's own folder inside. */
	int workspace;
	const char *folder;
};

struct request {
	/* What was asked for. */
	const char *language;
	const char *code;
	const char *file;
	struct strlist arguments;     /* FILE's, or else the whole command */
	struct strlist env;           /* NAME=VALUE, each name once */
	struct strlist inherited;     /* the names whose values are the caller's */
	struct strlist env_past_lock; /* as it was given */
	struct given_file *given;
	size_t given_count;
	struct limits limits;
	struct limits policy_limits; /* before the options */
	struct cases cases;
	bool strict;
	const char *cgroup;
	const char *rootfs;
	struct strlist allowed_rootfs;
	enum isolation isolation;
	const char *runtime_name, *kernel;
	enum accelerator accelerator;
	const char *stdin_path;
	bool no_stdin;
	bool is_shell;
	const char *cwd;
	const char *workspace;
	enum workspace_mode workspace_mode;
	struct strlist inputs, read_only, tools, hidden, shown, trusted;
	const char *out_path;
	const char *save_path;
	bool applies;
	bool no_undo;
	uint64_t undo_keep_ms, undo_max_bytes; /* 0 where a policy does not say */
	uint64_t inline_bytes;
	bool inlines_only_images;
	struct network_options network_options;
	const char *tenant;
	const char *request_id;
	enum format format;
	const char *result_path;
	const char *policy_name;
	const char *default_policy; /* the one to use without -p; NULL for "default" */
	struct policy policy;
	const char *audit_log, *audit_key;
	bool is_locked;
	struct limits ceiling; /* as they were at the lock */
	struct service_options service;
	struct session_options session;
	struct strlist owned;
	bool is_copy; /* the policy belongs to the original request */

	/* What request_prepare makes of it. */
	struct source source;
	struct strlist compile; /* empty unless the language is compiled */
	struct strlist argv;
	char *command_path; /* where the caller's PATH has the first command, or NULL */
	char *workdir;      /* inside; and with a workspace, on the host too */
	char *start_dir;    /* inside, absolute; NULL for `workdir` */
	char *base;         /* the folder of --rootfs; NULL for the host's own system */
	struct image image;
	bool works_in_image; /* the workspace is a folder of the image, and so no host's */
	struct runtime runtime;
	struct grants grants;
	struct strlist masks;    /* from the top of the workspace */
	struct strlist guarded;  /* host paths that no change may replace */
	struct strlist named;    /* and those that none may turn into a link */
	struct strlist warnings; /* for the result; in a session, for the next one */
	struct credential_rules credentials;
	struct git_settings git;
	struct network network;
	int stdin_fd;                    /* -1 for no input */
	const struct template *template; /* set by a server's worker, if the program is to be forked */
};

#define REQUEST_INIT ((struct request){ .image.lock = -1, .stdin_fd = -1 })

static inline bool request_preloads(const struct request *request) {
	return request->service.preloads;
}

static inline bool request_writes_changes(const struct request *request) {
	return request->out_path || request->save_path || request->applies;
}

/* `original` must not be prepared yet, and must outlive the copy. */
struct request request_copy(const struct request *original);
/* From now on, options may only narrow it. */
void request_lock(struct request *request);
/* Reads the code, opens the input and settles the commands. */
int request_prepare(struct request *request, struct error *err);
/* The part of request_prepare that finds the files, for a session that is not running. */
int request_prepare_files(struct request *request, struct error *err);
/* In a session, request_prepare has no command. This adds one, after its options are parsed. */
int request_prepare_command(struct request *request, struct error *err);
/* The program's value of a variable; empty if it has none. */
const char *request_variable(const struct request *request, const char *name);
/* Takes over a NAME=VALUE from malloc. */
void request_set_variable(struct request *request, char *entry);
/* Marks the changes that the policy holds back from `target`, which may be unopened. */
void request_hold_changes(const struct request *request, struct change_set *set,
                          const struct worktree *target);
void request_free(struct request *request);

#define auto_request __attribute__((cleanup(request_free)))
