#include "config/program/toolchain.h"

#include <string.h>
#include <sys/stat.h>

#include "base/io/beneath.h"
#include "base/io/file.h"
#include "base/path.h"
#include "base/text/text.h"
#include "config/program/follow.h"
#include "config/program/shims.h"
#include "spec/layout.h"

static int grant_tool(struct search *search, const char *name, struct error *err) {
	auto_free char *found = NULL;
	if (follow_command(search, name, true, &found, err) < 0)
		return -1;
	if (found)
		return 0;
	error_set(err, ERROR_USAGE, "--tool %.300s is not a command on your PATH", name);
	return error_hint(err, "name a command that `command -v` finds, or give its absolute path");
}

/* Does nothing for a bare command name if the caller set the program's PATH: the command is then
 * looked up on that PATH, in the sandbox. */
static int grant_command(struct search *search, struct error *err) {
	struct request *request = search->request;
	const char *name = (request->compile.count > 0 ? request->compile : request->argv).items[0];
	if (!strchr(name, '/') && !text_equal(request_variable(request, "PATH"), LAYOUT_SYSTEM_PATH))
		return 0;
	if (follow_command(search, name, !request->source.names_command, &request->command_path, err) <
	    0)
		return -1;
	/* Resolve the path in the sandbox, where it may name an --in file or be under a --ro folder. */
	if (strchr(name, '/')) {
		free(request->command_path);
		request->command_path = NULL;
	}
	return 0;
}

/* Fails if the system's command of that name would run in place of the caller's. */
static int grant_usual(struct search *search, const char *name, struct error *err) {
	auto_free char *found = NULL, *own = NULL, *systems = xasprintf("/usr/bin/%s", name);
	if (shims_which(name, search->folder, &own, err) < 0)
		return -1;
	auto_free char *real =
		own ? realpath(own, NULL) : NULL; /* An alternative may lead out of /usr. */
	if (!real || (text_equal(own, systems) && follow_is_in_base(real)))
		return 0;
	if (follow_command(search, name, true, &found, err) < 0)
		return -1;
	if (found || access(systems, X_OK) < 0)
		return 0;
	error_set(err, ERROR_USAGE, "yours is a script, which may need other files");
	return error_hint(err, "--tool %s brings it", name);
}

/* A shell, a Makefile or a script may start any command, so the run gets each of the usual ones
 * that the caller's PATH has. One that cannot be had is an error only when --tool names it. */
static void grant_usual_commands(struct search *search) {
	enum { GRANTS_OF_ONE = 24 };
	struct request *request = search->request;
	auto_strlist struct strlist names = { 0 }, faults = { 0 };
	policy_collect(&request->policy, "toolchains", "usual", &names);
	if (request->session.is_started)
		policy_collect(&request->policy, "toolchains", "sessions", &names);
	for (size_t i = 0; i < names.count; i++) {
		struct error err;
		if (request->grants.count + GRANTS_OF_ONE > GRANTS_MAX) {
			strlist_adopt(&request->warnings,
			              xasprintf("The run has too many mounts for your own %s and other tools.",
			                        names.items[i]));
			return;
		}
		if (grant_usual(search, names.items[i], &err) == 0 || strlist_has(&faults, err.hint))
			continue;
		strlist_add(&faults, err.hint);
		strlist_adopt(&request->warnings,
		              xasprintf("Any %s in the sandbox is the system's: %s; %s.", names.items[i],
		                        err.message, err.hint));
	}
}

/* A venv does not need the packages of its Python, and a hostile one must not get them. */
static void mask_packages(struct grant *grant) {
	auto_closedir DIR *lib = text_ends_with(grant->source, "/lib") ? opendir(grant->source) : NULL;
	for (const struct dirent *entry; lib && (entry = file_next_entry(lib));) {
		auto_free char *packages = path_join(entry->d_name, "site-packages");
		struct stat info;
		if (beneath_stat(dirfd(lib), packages, &info) == 0 && S_ISDIR(info.st_mode))
			strlist_add(&grant->masks, packages);
	}
}

/* A script may activate a venv in `folder` of the workspace, whose Python may be anywhere.
 * pyvenv.cfg is a held file, so no run can have left one. */
static void grant_venvs(struct search *search, const char *folder) {
	struct request *request = search->request;
	struct grants *grants = &request->grants;
	auto_strlist struct strlist earlier = { 0 };
	auto_close int top = open(request->workdir, O_PATH | O_CLOEXEC);
	auto_closedir DIR *listing = opendir(folder);
	for (size_t i = 0; i < grants->count; i++)
		strlist_add(&earlier, grants->items[i].target);
	for (const struct dirent *entry;
	     listing && grants->count < GRANTS_MAX / 2 && (entry = file_next_entry(listing));) {
		auto_free char *venv = path_join(path_beneath(request->workdir, folder), entry->d_name);
		auto_free char *settings = path_join(venv, "pyvenv.cfg");
		auto_free char *python = xasprintf("%s/%s/bin/python3", request->workdir, venv);
		struct stat info;
		if (entry->d_type != DT_REG && !path_is_within_any(&request->masks, settings) &&
		    beneath_stat(top, settings, &info) == 0 && S_ISREG(info.st_mode))
			follow_path(search, python, false);
	}
	for (size_t i = 0; i < grants->count; i++)
		if (grants->items[i].kind == GRANT_TOOL && !strlist_has(&earlier, grants->items[i].target))
			mask_packages(&grants->items[i]);
}

/* Tools go by these variables before PATH. Each is passed on along with the prefix that it names.
 */
static void grant_named_prefixes(struct search *search) {
	static const struct {
		const char *variable, *program;
	} rows[] = { { "JAVA_HOME", "java" },
		         { "VIRTUAL_ENV", "python3" },
		         { "CONDA_PREFIX", "python3" } };
	for (size_t i = 0; i < COUNT_OF(rows); i++) {
		const char *prefix = getenv(rows[i].variable) ?: "";
		auto_free char *path = xasprintf("%s/bin/%s", prefix, rows[i].program);
		if (*prefix == '/' && *request_variable(search->request, rows[i].variable) == '\0' &&
		    follow_path(search, path, true))
			request_set_variable(search->request, xasprintf("%s=%s", rows[i].variable, prefix));
	}
}

/* Mounts take time, so they are spared where they cannot matter, and in the many cases of a
 * compiled program. */
static bool may_start_others(const struct request *request) {
	auto_strlist struct strlist plain = { 0 };
	if (request->session.is_started)
		return true;
	policy_collect(&request->policy, "toolchains", "plain", &plain);
	return !(request->cases.path && request->compile.count > 0) &&
	       !strlist_has(&plain, basename(request->argv.items[0]));
}

/* What was named comes first, and so whole. */
static int grant_all(struct search *search, struct error *err) {
	struct request *request = search->request;
	const bool is_open = !request->is_locked && !request->base;
	if (is_open && !request->session.is_started && grant_command(search, err) < 0)
		return -1;
	for (size_t i = 0; i < request->tools.count; i++)
		if (grant_tool(search, request->tools.items[i], err) < 0)
			return -1;
	if (!is_open || !may_start_others(request))
		return 0;
	if (text_equal(request_variable(request, "PATH"), LAYOUT_SYSTEM_PATH)) {
		grant_named_prefixes(search);
		search->asker = ASKER_NOBODY;
		grant_usual_commands(search);
	}
	search->asker = ASKER_VENV;
	if (request->workspace)
		grant_venvs(search, request->workdir);
	if (request->workspace && !text_equal(search->folder, request->workdir))
		grant_venvs(search, search->folder);
	return 0;
}

static int in_callers_order(const void *a, const void *b) {
	const size_t left = follow_rank_of(*(char *const *)a),
				 right = follow_rank_of(*(char *const *)b);
	return (left > right) - (left < right);
}

/* A folder that follows /usr/bin for the caller must not hide the system's commands. */
static void extend_path(struct request *request, struct strlist *bins) {
	const size_t systems = follow_rank_of("/usr/bin") ?: SIZE_MAX;
	auto_strlist struct strlist folders = { 0 };
	size_t i = 0;
	qsort(bins->items, bins->count, sizeof(char *), in_callers_order);
	for (; i < bins->count && follow_rank_of(bins->items[i]) < systems; i++)
		strlist_add(&folders, bins->items[i]);
	strlist_add(&folders, request_variable(request, "PATH"));
	for (; i < bins->count; i++)
		strlist_add(&folders, bins->items[i]);
	auto_free char *path = strlist_join(&folders, ":");
	request_set_variable(request, xasprintf("PATH=%s", path));
}

/* On NixOS the base system itself is in the store, and /usr has only env. */
static void grant_nixos(struct request *request) {
	auto_free char *bin = request->base || access("/etc/NIXOS", F_OK) < 0
	                          ? NULL
	                          : realpath("/run/current-system/sw/bin", NULL);
	if (!bin || !path_is_within(NIX_STORE, bin))
		return;
	follow_grant(request, NIX_STORE);
	grants_add(&request->grants, GRANT_LINK, bin, "/run/current-system/sw/bin");
	request_set_variable(request, xasprintf("PATH=%s:%s", request_variable(request, "PATH"), bin));
}

int toolchain_prepare(struct request *request, struct error *err) {
	const bool starts_below =
		request->start_dir && follow_is_in_workspace(request, request->start_dir);
	auto_free char *folder = starts_below ? xstrdup(request->start_dir) : request->workspace ? xstrdup(request->workdir) : realpath(".", NULL) ?: xstrdup("");
	struct search search = { .request = request, .folder = folder };
	const int outcome = grant_all(&search, err);
	if (search.bins.count > 0)
		extend_path(request, &search.bins);
	grant_nixos(request);
	strlist_free(&search.bins);
	return outcome;
}

void toolchain_list_absent(const struct request *request, struct strlist *absent) {
	auto_strlist struct strlist names = { 0 };
	policy_collect(&request->policy, "toolchains", "usual", &names);
	for (size_t i = 0; !request->base && i < names.count; i++) {
		auto_free char *found = NULL;
		shims_which(names.items[i], request->workdir, &found, &(struct error){ 0 });
		auto_free char *real = found ? realpath(found, NULL) : NULL;
		if (real && !(follow_is_visible(request, found) && follow_is_visible(request, real)) &&
		    !grants_show(&request->grants, real))
			strlist_add(absent, names.items[i]);
	}
}

char *toolchain_hint(const struct request *request, const char *errors) {
	static const char letters[] = TEXT_ALNUM "._+-";
	static const char *const complaints[] = { ": not found", ": command not found",
		                                      ": No such file or directory",
		                                      "’: No such file or directory" };
	for (size_t i = 0; i < COUNT_OF(complaints) && !request->is_locked && !request->base; i++) {
		const char *end = strstr(errors, complaints[i]), *start = end;
		while (end && start > errors && end - start < 64 && strchr(letters, start[-1]))
			start--;
		const char *line = start ? memrchr(errors, '\n', (size_t)(start - errors)) : NULL;
		line = line ? line + 1 : errors;
		/* Only make and env report a missing command this way; other programs mean a file. */
		if (strstr(complaints[i], "No such") && !text_starts_with(line, "make") &&
		    !text_starts_with(line, "env:") && !text_starts_with(line, "/usr/bin/env:"))
			continue;
		auto_free char *name = start != end ? xcheck(strndup(start, (size_t)(end - start))) : NULL;
		auto_free char *found = NULL;
		struct error ignored;
		if (name && shims_which(name, request->workdir, &found, &ignored) == 0 && found &&
		    !follow_is_visible(request, found))
			return xasprintf("The command %s is on the host but not in the sandbox; add --tool %s.",
			                 name, name);
	}
	return NULL;
}
