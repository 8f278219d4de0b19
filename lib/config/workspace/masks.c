#include "config/workspace/masks.h"

#include <fnmatch.h>
#include <string.h>

#include "base/io/file.h"
#include "base/io/state.h"
#include "base/path.h"
#include "base/text/text.h"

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

static bool is_shown(const struct request *request, const char *path) {
	auto_free char *whole = path_absolute(request->workdir, path);
	for (size_t i = 0; i < request->shown.count; i++) {
		auto_free char *shown = path_absolute(request->workdir, request->shown.items[i]);
		if (path_is_within(shown, whole))
			return true;
	}
	return false;
}

static bool is_credential(const struct request *request, const char *pattern, const char *name,
                          const struct strlist *examples) {
	if (fnmatch(pattern, name, FNM_CASEFOLD) != 0)
		return false;
	for (size_t i = 0; i < examples->count; i++)
		if (fnmatch(examples->items[i], name, FNM_CASEFOLD) == 0)
			return false;
	auto_free char *venv = xasprintf("%s/%s/pyvenv.cfg", request->workdir, name);
	/* .env is also a common name for a Python venv, which is not a credential. */
	return !text_starts_with(name, ".env") || access(venv, F_OK) < 0;
}

/* A pattern with a slash is a literal path; any other is matched against the workspace's top-level
 * names. */
int masks_find_credentials(const struct request *request, struct strlist *names) {
	auto_strlist struct strlist patterns = { 0 }, examples = { 0 };
	policy_collect(&request->policy, "masks", "credentials", &patterns);
	policy_collect(&request->policy, "masks", "examples", &examples);
	for (size_t i = 0; i < patterns.count; i++)
		if (strchr(patterns.items[i], '/') && !is_shown(request, patterns.items[i]))
			strlist_add(names, patterns.items[i]);
	auto_closedir DIR *top = file_open_folder(AT_FDCWD, request->workdir);
	for (const struct dirent *entry; top && (entry = file_next_entry(top));)
		for (size_t i = 0; i < patterns.count; i++)
			if (is_credential(request, patterns.items[i], entry->d_name, &examples) &&
			    !is_shown(request, entry->d_name))
				strlist_add(names, entry->d_name);
	return errno == 0 ? 0 : -1;
}

void masks_list_absent(const struct request *request, struct strlist *paths) {
	auto_strlist struct strlist patterns = { 0 };
	policy_collect(&request->policy, "masks", "credentials", &patterns);
	for (size_t i = 0; i < patterns.count; i++) {
		char *name = patterns.items[i];
		if (text_ends_with(name, "*"))
			name[strlen(name) - 1] = '\0';
		auto_free char *path = path_absolute(request->workdir, name);
		if (path_is_plain(name) && !strpbrk(name, "*?[") && !is_shown(request, name) &&
		    faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) < 0 && errno == ENOENT)
			strlist_add(paths, name);
	}
}

int masks_prepare(struct request *request, struct error *err) {
	auto_strlist struct strlist credentials = { 0 };
	for (size_t i = 0; i < request->hidden.count; i++) {
		if (mask(request, request->hidden.items[i]) == 0)
			continue;
		error_set(err, ERROR_USAGE, "--hide %.300s names nothing in the workspace",
		          request->hidden.items[i]);
		return error_hint(err, "give a path from the top of %.300s", request->workdir);
	}
	if (masks_find_credentials(request, &credentials) < 0)
		return error_errno(err, ERROR_IO, "list the workspace %s", request->workdir);
	for (size_t i = 0; i < credentials.count; i++)
		mask(request, credentials.items[i]);
	return 0;
}

int masks_hide_state(struct request *request, struct error *err) {
	auto_free char *named = request->grants.count > 0 ? state_path() : NULL;
	auto_free char *state = named ? file_resolve(named, NULL) : NULL;
	for (size_t i = 0; state && i < request->grants.count; i++) {
		struct grant *grant = &request->grants.items[i];
		const char *inside = grant->kind == GRANT_LINK ? NULL : path_beneath(grant->source, state);
		if (path_is_within(state, grant->source) || (inside && grant->kind == GRANT_BASE)) {
			error_set(err, ERROR_USAGE, "%.300s would show the files that agentrun keeps for undo",
			          grant->source);
			return error_hint(err, "copy what you need out of %.300s, or set XDG_STATE_HOME",
			                  state);
		}
		if (inside && grant->kind == GRANT_WORKSPACE)
			masks_add(request, state);
		else if (inside)
			strlist_add(&grant->masks, inside);
	}
	return 0;
}

const struct strlist *masks_of(const struct request *request, const struct grant *grant) {
	return grant->kind == GRANT_WORKSPACE ? &request->masks : &grant->masks;
}
