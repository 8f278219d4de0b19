#include "config/workspace/masks.h"

#include <string.h>

#include "base/io/file.h"
#include "base/io/state.h"
#include "base/path.h"
#include "base/text/text.h"
#include "files/credentials.h"

void masks_add(struct request *request, const char *real) {
	const char *path = request->workspace ? path_beneath(request->workdir, real) : NULL;
	if (path && *path != '\0' && !path_is_within_any(&request->masks, path))
		strlist_add(&request->masks, path);
}

/* Masks `path`, after resolving symlinks in its parent folders. If it is itself a symlink to
 * something in the workspace, that target is masked too. */
static int mask(struct request *request, const char *path) {
	auto_free char *whole = path_absolute(request->workdir, path);
	auto_free char *folder = path_absolute(whole, "..");
	auto_free char *real_folder = realpath(folder, NULL);
	auto_free char *named = real_folder ? path_absolute(real_folder, basename(whole)) : NULL;
	struct stat info;
	if (!named || lstat(named, &info) < 0 || !path_is_within(request->workdir, real_folder))
		return -1;
	masks_add(request, named);
	auto_free char *target = S_ISLNK(info.st_mode) ? realpath(named, NULL) : NULL;
	if (target && path_is_within(request->workdir, target) && !text_equal(request->workdir, target))
		masks_add(request, target);
	return 0;
}

int masks_prepare(struct request *request, struct error *err) {
	auto_strlist struct strlist credentials = { 0 };
	for (size_t i = 0; i < request->hidden.count; i++) {
		if (mask(request, request->hidden.items[i]) == 0)
			continue;
		if (request->session.is_started) { /* It was there at the start, and may come back. */
			auto_free char *whole = path_absolute(request->workdir, request->hidden.items[i]);
			masks_add(request, whole);
			continue;
		}
		error_set(err, ERROR_USAGE, "--hide %.300s names nothing in the workspace",
		          request->hidden.items[i]);
		return error_hint(err, "give a path from the top of %.300s", request->workdir);
	}
	struct credential_rules *rules = &request->credentials;
	*rules = (struct credential_rules){ .workspace = request->workdir, .shown = &request->shown };
	policy_collect(&request->policy, "masks", "credentials", &rules->patterns);
	policy_collect(&request->policy, "masks", "examples", &rules->examples);
	if (credentials_find(rules, &credentials) < 0)
		return error_errno(err, ERROR_IO, "list the workspace %s", request->workdir);
	for (size_t i = 0; i < credentials.count; i++)
		mask(request, credentials.items[i]);
	return 0;
}

void masks_update(struct request *request) {
	auto_strlist struct strlist names = strlist_copy(&request->hidden);
	credentials_find(&request->credentials, &names); /* The rules cover those that it misses. */
	for (size_t i = 0; i < names.count; i++)
		mask(request, names.items[i]);
}

const struct grant *masks_hide_everywhere(struct request *request, const char *real) {
	for (size_t i = 0; i < request->grants.count; i++) {
		struct grant *grant = &request->grants.items[i];
		const char *inside = grant->kind == GRANT_LINK ? NULL : path_beneath(grant->source, real);
		if (path_is_within(real, grant->source) || (inside && grant->kind == GRANT_BASE))
			return grant;
		if (inside && grant->kind == GRANT_WORKSPACE)
			masks_add(request, real);
		else if (inside)
			strlist_add(&grant->masks, inside);
	}
	return NULL;
}

int masks_hide_state(struct request *request, struct error *err) {
	auto_free char *named = request->grants.count > 0 ? state_path() : NULL;
	auto_free char *state = named ? file_resolve(named, NULL) : NULL;
	const struct grant *grant = state ? masks_hide_everywhere(request, state) : NULL;
	if (!grant)
		return 0;
	error_set(err, ERROR_USAGE,
	          "%.300s would show the files that agentrun keeps for undo and sessions",
	          grant->source);
	return error_hint(err, "copy what you need out of %.300s, or set XDG_STATE_HOME", state);
}
