#include "config/workspace/protected_paths.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "base/io/file.h"
#include "base/io/state.h"
#include "base/path.h"
#include "base/text/text.h"
#include "config/options.h"
#include "config/workspace/masks.h"
#include "spec/layout.h"

/* Adds `path`, and the symlinks that lead to it, to request->guarded. Returns its real path, which
 * the request owns. */
static const char *protect(struct request *request, const char *path) {
	char *real = file_resolve(path, &request->guarded);
	strlist_adopt(&request->guarded, real);
	return real;
}

int protected_paths_check_key(const struct request *request, struct error *err) {
	static const char *const system_trees[] = { LAYOUT_SYSTEM_TREES };
	auto_free char *key = request->audit_key ? realpath(request->audit_key, NULL) : NULL;
	auto_strlist struct strlist shown = { 0 };
	struct stat file, input;
	if (!key)
		return 0;
	if (stat(key, &file) == 0 && fstat(request->stdin_fd, &input) == 0 &&
	    file_is_same(&file, &input))
		strlist_add(&shown, key);
	for (size_t i = 0; i < COUNT_OF(system_trees); i++)
		strlist_add(&shown, system_trees[i]);
	policy_collect(&request->policy, "base", "show", &shown);
	for (size_t i = 0; i < request->grants.count; i++)
		if (request->grants.items[i].kind != GRANT_WORKSPACE &&
		    request->grants.items[i].kind != GRANT_LINK)
			strlist_add(&shown, request->grants.items[i].source);
	for (size_t i = 0; i < shown.count; i++) {
		if (path_is_within(shown.items[i], key) ||
		    fnmatch(shown.items[i], key, FNM_LEADING_DIR) == 0) {
			error_set(err, ERROR_USAGE, "the program could read the audit key, through %.300s",
			          shown.items[i]);
			return error_hint(err, "keep the key in a folder that no run is given");
		}
	}
	return 0;
}

/* Only a regular file can be overwritten: naming a device or a pipe twice is harmless. */
static bool would_overwrite(const char *output, const char *path) {
	struct stat written, other;
	if (stat(output, &written) == 0)
		return S_ISREG(written.st_mode) && stat(path, &other) == 0 &&
		       file_is_same(&written, &other);
	auto_free char *real_output = file_resolve(output, NULL), *real = file_resolve(path, NULL);
	return text_equal(real_output, real);
}

/* Lists an option's paths. For PATH[:DEST] it lists both readings, as the colon may be part of
 * PATH. */
static void list_paths(const struct option_row *option, const struct request *request,
                       struct strlist *paths) {
	auto_strlist struct strlist values = { 0 };
	if (option->path != PATH_NONE && option->path != PATH_IF_SLASH)
		option_values(option, request, &values);
	for (size_t i = 0; i < values.count; i++) {
		const char *colon = option->path == PATH_AND_DEST ? strrchr(values.items[i], ':') : NULL;
		strlist_add(paths, values.items[i]);
		if (colon)
			strlist_adopt(paths,
			              xcheck(strndup(values.items[i], (size_t)(colon - values.items[i]))));
	}
}

int protected_paths_check_output(const struct request *request, const char *name,
                                 const char *output, struct error *err) {
	auto_strlist struct strlist others = { 0 };
	if (!output)
		return 0;
	strlist_add(&others, "/dev/stdin");
	if (request->file)
		strlist_add(&others, request->file);
	if (request->audit_key)
		strlist_adopt(&others, xasprintf("%s.pub", request->audit_key));
	for (size_t i = 0; i < request->policy.depth; i++)
		if (request->policy.layers[i].path)
			strlist_add(&others, request->policy.layers[i].path);
	for (const struct option_row *option = option_rows; option->name; option++)
		if (!text_equal(option->name, name))
			list_paths(option, request, &others);
	for (size_t i = 0; i < others.count; i++) {
		if (would_overwrite(output, others.items[i])) {
			error_set(err, ERROR_USAGE, "--%s %.200s would overwrite %.200s, which this run uses",
			          name, output, others.items[i]);
			return error_hint(err, "name another file");
		}
	}
	return 0;
}

static int check_apart_from_streams(const char *name, const char *path, struct error *err) {
	if (!path ||
	    !(would_overwrite(path, "/proc/self/fd/1") || would_overwrite(path, "/proc/self/fd/2")))
		return 0;
	error_set(err, ERROR_USAGE, "--%s %.300s is also where agentrun's own output goes", name, path);
	return error_hint(err, "name another file");
}

void protected_paths_outputs(struct request *request) {
	const struct service_options *service = &request->service;
	auto_free char *state = state_path();
	const char *const paths[] = {
		state,
		request->result_path,
		request->save_path,
		service->resume_path,
		service->requests_path,
		service->answers_path ?: "/proc/self/fd/1",
		"/proc/self/fd/2",
	};
	for (size_t i = 0; i < COUNT_OF(paths); i++)
		if (paths[i])
			protect(request, paths[i]);
}

/* Records the paths that options name. If a run replaced one with a symlink, the next run would
 * read or write somewhere else. */
static void note_named_paths(struct request *request) {
	auto_strlist struct strlist paths = { 0 };
	for (const struct option_row *option = option_rows; option->name; option++)
		list_paths(option, request, &paths);
	for (size_t i = 0; i < paths.count; i++)
		strlist_adopt(&request->named, file_resolve(paths.items[i], &request->named));
}

/* Whether any word of a shell command, taken as a path, lies in `written`. */
static bool reaches_into(const char *command, const char *written) {
	auto_strlist struct strlist words = { 0 };
	auto_free char *here = realpath(".", NULL);
	auto_free char *quoted = xasprintf("'%s'", written);
	const char *folder = here ?: "/";
	strlist_split(&words, command, " \t\n'\";&|<>()=");
	for (size_t i = 0; i < words.count; i++) {
		if (text_equal(words.items[i], "cd") && words.items[i + 1] && *words.items[i + 1] == '/')
			folder = words.items[++i];
		auto_free char *path =
			*words.items[i] == '/' ? xstrdup(words.items[i]) : path_join(folder, words.items[i]);
		auto_free char *real = file_resolve(path, NULL);
		if (path_is_within(written, real))
			return true;
	}
	return strstr(command, quoted) != NULL;
}

static int check_commands(const struct request *request, struct error *err) {
	auto_strlist struct strlist written = { 0 };
	const struct strlist *minted = &request->network_options.commands;
	if (((request->is_locked && request->applies) || request->session.is_started) &&
	    request->workspace)
		strlist_add(&written, request->workdir);
	if (request->is_locked && request->out_path)
		strlist_adopt(&written, file_resolve(request->out_path, NULL));
	for (size_t i = 0; i < minted->count * written.count; i++) {
		const char *folder = written.items[i % written.count];
		if (reaches_into(strchrnul(minted->items[i / written.count], '='), folder)) {
			error_set(err, ERROR_LOCKED,
			          "a --secret-cmd would run in or from %.300s, which the run can change",
			          folder);
			return error_hint(
				err, "keep its script elsewhere, and start the command with cd /FOLDER &&");
		}
	}
	return 0;
}

int protected_paths_prepare(struct request *request, struct error *err) {
	for (size_t i = 0; i < request->policy.depth; i++)
		if (request->policy.layers[i].path)
			protect(request, request->policy.layers[i].path);
	if (request->runtime_name && strchr(request->runtime_name, '/'))
		protect(request, request->runtime_name);
	if (request->kernel)
		protect(request, request->kernel);
	if (request->audit_log)
		masks_add(request, protect(request, request->audit_log));
	if (request->audit_key && !request->audit_log) {
		error_set(err, ERROR_USAGE, "--audit-key has no log to sign");
		return error_hint(err, "add --audit-log FILE");
	}
	if (request->audit_key) {
		auto_free char *public_key = xasprintf("%s.pub", request->audit_key);
		protect(request, public_key);
		masks_add(request, protect(request, request->audit_key));
	}
	if (request->workspace || request->out_path) {
		protected_paths_outputs(request);
		note_named_paths(request);
	}
	if (check_commands(request, err) < 0 ||
	    check_apart_from_streams("save", request->save_path, err) < 0 ||
	    check_apart_from_streams("audit-log", request->audit_log, err) < 0)
		return -1;
	return protected_paths_check_output(request, "save", request->save_path, err);
}
