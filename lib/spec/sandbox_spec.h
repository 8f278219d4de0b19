/* sandbox_spec.h: everything that a sandbox is built from, and nothing of what will run in it.
 * Runs in: the supervisor, and init and the gateway, which inherit it across fork.
 * A spec does not change once it is made. It borrows what it points to, and config/spec.h makes one
 * from a request. */
#pragma once

#include <time.h>

#include "base/buffer.h"
#include "spec/grants.h"
#include "spec/idmap.h"
#include "spec/limits.h"
#include "spec/network.h"
#include "spec/runtime.h"
#include "spec/template.h"

enum { SANDBOX_ID_LENGTH = 32 }; /* hex digits */

enum workspace_mode { WORKSPACE_AUTO, WORKSPACE_COPY, WORKSPACE_OVERLAY };

struct builtin_file {
	const char *path; /* from the sandbox's root, without the first slash */
	const char *text;
};

/* A file whose bytes are in memory. A relative path starts at the working directory. */
struct given_file {
	char *path;
	struct buffer bytes;
	bool is_program;
};

/* Which files of a workspace are hidden as credentials. */
struct credential_rules {
	const char *workspace;
	struct strlist patterns;
	struct strlist examples;     /* patterns of names that are exempt, such as .env.example */
	const struct strlist *shown; /* the paths of --show */
};

struct sandbox_spec {
	const char *id, *tenant, *request_id; /* the last two may be NULL */
	struct limits limits;
	const char *cgroup; /* the value of --cgroup, or NULL */
	bool is_strict;     /* refuse to run if a control has only a fallback */
	struct runtime runtime;

	/* The root. */
	const char *base;   /* a folder, or NULL for the host's own system */
	bool base_is_image; /* it is in agentrun's store, where nothing is mounted */
	bool copies_base;   /* into the root's upper layer, so that it is no lower one */
	struct strlist base_shown, base_generated, base_hidden;
	const struct builtin_file *skeleton; /* ends with a zeroed row */
	const struct git_settings *git;

	/* The files. */
	const char *workdir; /* inside */
	bool has_workspace;
	enum workspace_mode workspace_mode;
	struct grants grants;
	const struct strlist *masks; /* relative to the workspace */
	const struct credential_rules *credentials;
	const struct given_file *given;
	size_t given_count;
	struct timespec files_as_of; /* a host file that changes after this is a conflict */
	bool expects_git;            /* refresh the copy of the index, so that git starts quickly */
	bool tracks_moves;           /* the changes may be applied, so renames must be recognised */
	bool hashes_inputs;
	/* Only for a session: the host folder that holds LAYOUT_STORED, and the owner of its files. The
	 * session fills the workspace itself. */
	const char *store;
	struct host_identity owner;

	const struct filter_set *filters;
	struct syscall_lists *calls; /* to compile in init; NULL if `filters` has the code */
	struct network network;
	bool has_terminal; /* commands run on a pty */
	/* Built before its request is known. The files and the caps come with sandbox_claim. */
	bool is_prestarted;
	const struct template *template; /* if set, the sandbox's one command is forked from it */
	bool is_template;
};

/* Whether the supervisor has files to copy in while init builds the root. */
static inline bool spec_copies_at_create(const struct sandbox_spec *spec) {
	return !spec->is_prestarted &&
	       spec->grants.count + spec->given_count > (spec->base && !spec->copies_base ? 1U : 0U);
}

/* A guest opens the pty of its shell itself. */
static inline bool spec_has_hosts_pty(const struct sandbox_spec *spec) {
	return spec->has_terminal && !spec->runtime.path;
}

static inline const struct strlist *spec_masks(const struct sandbox_spec *spec,
                                               const struct grant *grant) {
	return grant->kind == GRANT_WORKSPACE ? spec->masks : &grant->masks;
}
