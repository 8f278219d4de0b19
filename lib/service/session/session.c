#include "service/session/session.h"

#include "audit/log_run.h"
#include "base/io/file.h"
#include "base/text/text.h"
#include "config/spec.h"
#include "config/workspace/masks.h"
#include "files/apply/apply.h"
#include "sandbox/diagnose.h"
#include "sandbox/serve.h"
#include "spec/layout.h"

static const struct grant *find_grant(const struct request *request, enum grant_kind kind) {
	for (size_t i = 0; i < request->grants.count; i++)
		if (request->grants.items[i].kind == kind)
			return &request->grants.items[i];
	return NULL;
}

static void update_masks(void *context) {
	masks_update(&((struct session *)context)->request);
}

static void expect_delay(void *context) {
	serve_expect_delay(((struct session *)context)->sandbox);
}

/* A path that another grant is mounted on belongs to neither side. Replacing it from outside would
 * also detach that mount. */
static void list_skipped(struct session *session) {
	const struct request *request = &session->request;
	const struct grant *git = find_grant(request, GRANT_GIT);
	for (const struct grant *grant = request->grants.items;
	     grant < request->grants.items + request->grants.count; grant++) {
		const char *path = path_beneath(request->workdir, grant->target);
		const char *in_git = git ? path_beneath(git->target, grant->target) : NULL;
		if (grant->kind == GRANT_READ_ONLY && path)
			strlist_add(&session->skipped, path);
		else if (grant != git && grant->kind != GRANT_INPUT && in_git)
			strlist_adopt(&session->skipped, path_join(".git", in_git));
	}
	for (size_t i = 0; git && i < git->masks.count; i++)
		strlist_adopt(&session->skipped, path_join(".git", git->masks.items[i]));
}

static int open_host(const struct request *request, struct worktree *host, struct error *err) {
	const bool is_in_image = !request->workspace && !text_equal(request->workdir, LAYOUT_WORKDIR);
	auto_free char *path = xasprintf("%s%s", is_in_image ? request->base : "", request->workdir);
	if (!request->workspace && !is_in_image)
		return 0;
	if (worktree_open(path, host) < 0)
		return error_errno(err, ERROR_IO, "open the workspace %s", path);
	if (!find_grant(request, GRANT_GIT)) { /* The sandbox was not given that repository. */
		drop_fd(&host->repository);
		free(host->own);
		host->own = NULL;
	}
	return 0;
}

static int open_mirror(struct session *session, const struct session_state *state,
                       struct error *err) {
	struct request *request = &session->request;
	struct mirror_config *files = &session->files;
	const int store = session->store->folder;
	list_skipped(session);
	if (open_host(request, &files->host, err) < 0)
		return -1;
	files->copy.top = openat(store, "files/sandbox", O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (files->copy.top < 0 || (files->host.repository >= 0 &&
	                            (files->copy.repository = openat(
									 store, "files/git", O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0))
		return error_errno(err, ERROR_IO, "open the files of the session %s", session->store->name);
	files->store = store;
	files->masks = &request->masks;
	files->skipped = &session->skipped;
	files->credentials = request->workspace ? &request->credentials : NULL;
	files->update_masks = request->workspace ? update_masks : NULL;
	files->expect_delay = session->sandbox ? expect_delay : NULL;
	files->context = session;
	files->watches = session->sandbox != NULL;
	files->lost_power = state->has_rebooted;
	request->session.workspace = files->copy.top;
	/* Half an apply would look like the user's own edits. */
	if (request->workspace && apply_is_unfinished(files->host.top)) {
		auto_close int lock = apply_lock(&files->host, &session->hints, err);
		if (lock < 0)
			return -1;
	}
	if (mirror_open(files, &session->mirror, err) < 0)
		return -1;
	return mirror_sync(session->mirror, true, &session->hints, err);
}

static int create_sandbox(struct session *session, struct error *err) {
	struct sandbox_spec *spec = &session->spec;
	*spec = spec_from_request(&session->request, session->definition.id);
	spec->store = session->files_path = path_join(session->store->path, "files");
	spec->owner = session->files.owner;
	spec->limits.cpu_time_ms = 0; /* It caps each command, and not the sandbox. */
	spec->tracks_moves = false;
	if (sandbox_create(spec, &session->sandbox, err) == 0 &&
	    serve_start(session->sandbox, err) == 0)
		return 0;
	diagnose_failure(sandbox_peek(session->sandbox)->failed_stage, err);
	return -1;
}

static int begin_serving(struct session *session, const struct session_state *state,
                         struct error *err) {
	if (!state->is_filled)
		mirror_accept_pending(session->mirror);
	session->commands = state->commands;
	session->is_restarted = state->has_run;
	for (size_t i = 0; !state->has_run && i < session->request.warnings.count; i++)
		strlist_add(&session->hints, session->request.warnings.items[i]);
	strlist_free(&session->request.warnings);
	/* This sync takes the events of the first one's own writes, so that no command waits for them.
	 */
	if (mirror_sync(session->mirror, false, &session->hints, err) < 0 ||
	    disk_start(&session->disk, session->store->folder, session->sandbox, session->mirror,
	               state->is_filled, err) < 0)
		return -1;
	return session_store_write_state(session->store, session->commands,
	                                 serve_init_pid(session->sandbox), err);
}

static int check_workspace(const struct session *session, struct error *err) {
	const char *workspace = session->definition.workspace;
	if (!workspace || access(workspace, F_OK) == 0)
		return 0;
	error_errno(err, ERROR_IO, "find the session's workspace %.300s", workspace);
	return error_hint(err,
	                  "put it back; or take your work from %.300s/files/sandbox, and run agentrun "
	                  "session end %s --force",
	                  session->store->path, session->store->name);
}

/* The sandbox comes first, so that init, which is a fork, holds no list of the host's files. */
int session_open(struct session *session, struct session_store *store, bool runs,
                 struct error *err) {
	const struct session_state state = session_store_read_state(store);
	*session = (struct session){
		store,
		.request = REQUEST_INIT,
		.files = { .host = WORKTREE_INIT, .copy = WORKTREE_INIT },
		.apply_is_due = true,
		.disk = DISK_METER_INIT,
		.supervisor = -1,
	};
	if (definition_read(store, &session->definition, err) < 0 ||
	    check_workspace(session, err) < 0 ||
	    session_store_owner(store, &session->files.owner, err) < 0)
		return -1;
	if (runs)
		setenv("PATH", session->definition.search_path, 1);
	if (definition_to_request(store, &session->definition, !runs, &session->request, err) < 0 ||
	    (runs && (log_run_check(&session->request, err) < 0 || create_sandbox(session, err) < 0)) ||
	    open_mirror(session, &state, err) < 0)
		return -1;
	return runs ? begin_serving(session, &state, err) : 0;
}

void session_close(struct session *session) {
	auto_answer struct answer unreported = ANSWER_INIT;
	disk_stop(&session->disk);
	if (session->sandbox) {
		sandbox_stop(session->sandbox, &unreported.report, &unreported.error);
		sandbox_destroy(session->sandbox);
		spec_free(&session->spec);
	}
	mirror_close(session->mirror);
	worktree_close(&session->files.host);
	worktree_close(&session->files.copy);
	strlist_free(&session->skipped);
	strlist_free(&session->hints);
	free(session->files_path);
	request_free(&session->request);
	definition_free(&session->definition);
}

bool session_is_in_place(const struct session *session) {
	const struct worktree *host = &session->files.host;
	struct stat opened, named;
	return host->top < 0 || (fstat(host->top, &opened) == 0 && stat(host->path, &named) == 0 &&
	                         file_is_same(&opened, &named));
}
