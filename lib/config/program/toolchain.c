#include "config/program/toolchain.h"

#include <glob.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/io/beneath.h"
#include "base/io/file.h"
#include "base/path.h"
#include "base/text/text.h"
#include "config/program/language.h"
#include "config/program/shims.h"
#include "config/workspace/workspace.h"
#include "spec/layout.h"

enum { STEPS_MAX = 40 };
#define NIX_STORE "/nix/store"

/* Who asked for what is being followed. */
enum asker { ASKER_CALLER, ASKER_NOBODY, ASKER_VENV };

struct search {
	struct request *request;
	enum asker asker;
	char *folder; /* where version files are looked for */
	struct strlist bins;
	int steps_left; /* bounds the search, since symlinks and #! lines can form loops */
};

static bool is_in_base(const char *path) {
	static const char *const base[] = { LAYOUT_SYSTEM_TREES, "/etc/alternatives" };
	for (size_t i = 0; i < COUNT_OF(base); i++)
		if (path_is_within(base[i], path))
			return true;
	return false;
}

static bool is_in_workspace(const struct request *request, const char *path) {
	return request->workspace && path_is_within(request->workdir, path);
}

static char *parent_of(const char *path) {
	const size_t length = (size_t)(basename(path) - path);
	return xcheck(strndup(path, length > 1 ? length - 1 : length));
}

static char *prefix_of(const char *folder) {
	return text_ends_with(folder, "/bin") || text_ends_with(folder, "/sbin") ? parent_of(folder)
	                                                                         : xstrdup(folder);
}

static bool has(const char *prefix, const char *pattern) {
	auto_buffer struct buffer path = { 0 };
	for (; *prefix != '\0'; prefix++)
		buffer_printf(&path, "\\%c", *prefix);
	buffer_printf(&path, "/%s", pattern);
	__attribute__((cleanup(globfree))) glob_t found = { 0 };
	return glob(path.data, GLOB_NOSORT, NULL, &found) == 0;
}

static bool has_any(const struct request *request, const char *prefix, const char *section,
                    const char *key) {
	auto_strlist struct strlist patterns = { 0 };
	policy_collect(&request->policy, section, key, &patterns);
	for (size_t i = 0; i < patterns.count; i++)
		if (has(prefix, patterns.items[i]))
			return true;
	return false;
}

/* Whether `prefix`, such as ~/.local, also holds unrelated programs and their data. Only single
 * files are granted from such a prefix. */
static bool is_shared(const char *prefix) {
	return path_is_too_wide(prefix) || !strchr(prefix + 1, '/') ||
	       text_has_word(".local .cargo", " ", basename(prefix));
}

static bool is_visible(const struct request *request, const char *path) {
	return is_in_base(path) || grants_show(&request->grants, path);
}

/* A symlink is recreated, not mounted, so that granting it does not expose its target. */
static void grant(struct request *request, const char *path) {
	char target[PATH_MAX] = "";
	struct stat info;
	if (is_visible(request, path) || lstat(path, &info) < 0)
		return;
	if (S_ISREG(info.st_mode) || S_ISDIR(info.st_mode))
		grants_add(&request->grants, GRANT_TOOL, path, path);
	else if (readlink(path, target, sizeof target - 1) > 0)
		grants_add(&request->grants, GRANT_LINK, target, path);
}

/* A part is a path in the prefix, or "PATH if PATTERN". */
static void grant_parts(struct request *request, const char *prefix) {
	auto_strlist struct strlist parts = { 0 };
	policy_collect(&request->policy, "toolchains", "parts", &parts);
	for (size_t i = 0; i < parts.count; i++) {
		const char *part = parts.items[i], *condition = strstr(part, " if ");
		auto_free char *path = xasprintf("%s/%.*s", prefix, (int)strcspn(part, " "), part);
		auto_free char *folder = parent_of(path);
		auto_free char *real = access(path, F_OK) == 0 ? realpath(folder, NULL) : NULL;
		/* Skip a folder that holds credentials. The tool's own file is still granted. */
		if (real && text_equal(real, folder) && !has_any(request, path, "masks", "credentials") &&
		    (!condition || has(prefix, condition + strlen(" if "))))
			grant(request, path);
	}
}

/* If the path as written passes through a symlinked folder, recreates that symlink so that the same
 * path works in the sandbox. */
static void grant_folder_link(struct request *request, const char *written, const char *real) {
	auto_free char *written_prefix = prefix_of(written), *real_prefix = prefix_of(real);
	auto_free char *resolved = realpath(written_prefix, NULL);
	const bool is_prefix = resolved && text_equal(resolved, real_prefix);
	const char *from = is_prefix ? written_prefix : written, *to = is_prefix ? real_prefix : real;
	if (!text_equal(from, to) && path_is_plain(from + 1) && !is_visible(request, from))
		grants_add(&request->grants, GRANT_LINK, to, from);
}

static void add_bin(struct search *search, const char *path) {
	auto_free char *written = parent_of(path);
	auto_free char *bin = realpath(written, NULL);
	if (bin && !strchr(bin, ':') && !strlist_has(&search->bins, bin) &&
	    !text_has_word(LAYOUT_SYSTEM_PATH, ":", bin))
		strlist_add(&search->bins, bin);
}

static bool follow(struct search *search, const char *path, bool is_trusted);

static void follow_interpreter(struct search *search, const char *script, bool is_trusted) {
	auto_strlist struct strlist words = { 0 };
	auto_free char *found = NULL;
	auto_free char *start = file_read_start(script);
	struct error ignored; /* If the interpreter is missing, running the script reports that. */
	language_read_shebang(start ?: "", &words);
	if (words.count > 0 && words.items[0][0] == '/')
		follow(search, words.items[0], is_trusted);
	else if (words.count > 0 && !strchr(words.items[0], '/') &&
	         shims_which(words.items[0], search->folder, &found, &ignored) == 0 && found &&
	         follow(search, found, is_trusted))
		add_bin(search, found);
}

/* Finds a venv's Python through pyvenv.cfg, since one made with --copies has no symlink to it. */
static void follow_venv(struct search *search, const char *prefix, bool is_trusted) {
	auto_free char *file = xasprintf("%s/pyvenv.cfg", prefix);
	auto_free char *start = file_read_start(file), *text = xasprintf("\n%s", start ?: "");
	const char *home = strstr(text, "\nhome = /");
	if (!home)
		return;
	home += strlen("\nhome = ");
	auto_free char *python = xasprintf("%.*s/python3", (int)strcspn(home, "\r\n"), home);
	follow(search, python, is_trusted);
}

/* The folder's position on the caller's PATH. A folder found through a shim is not on PATH, and
 * sorts first. */
static size_t rank_of(const char *bin) {
	auto_strlist struct strlist folders = { 0 };
	strlist_split(&folders, getenv("PATH") ?: "", ":");
	for (size_t i = 0; i < folders.count; i++) {
		auto_free char *real = realpath(folders.items[i], NULL);
		if (real && text_equal(real, bin))
			return i + 1;
	}
	return 0;
}

static bool is_script(const char *file) {
	auto_free char *start = file_read_start(file);
	return start && !text_starts_with(start, "\177ELF");
}

/* A command that nobody named brings its prefix only if that looks like an installation, and not
 * like a folder of the caller's own scripts. What a shim led to is one, and is not on PATH. */
static bool grant_file(const struct search *search, const char *file, const char *prefix,
                       bool is_trusted) {
	struct request *request = search->request;
	auto_free char *folder = parent_of(file);
	const bool is_proven =
		!is_shared(prefix) && !text_equal(prefix, folder) &&
		(search->asker == ASKER_VENV ? has(prefix, "lib/python3*/os.py")
	                                 : has_any(request, prefix, "toolchains", "proofs"));
	const bool is_whole = search->asker != ASKER_NOBODY || is_proven ||
	                      has_any(request, prefix, "toolchains", "signs") ||
	                      (search->steps_left == STEPS_MAX - 1 && rank_of(folder) == 0);
	struct stat info;
	if ((!is_trusted && !is_proven) ||
	    ((!is_whole || (search->asker == ASKER_NOBODY && is_shared(prefix))) &&
	     lstat(file, &info) == 0 && !S_ISLNK(info.st_mode) && is_script(file)))
		return false;
	if (is_whole && !is_shared(prefix))
		grant_parts(request, prefix);
	grant(request, file);
	return true;
}

/* Grants what is needed to run the file at the absolute `path`. Returns whether that file will be
 * visible in the sandbox. */
static bool follow(struct search *search, const char *path, bool is_trusted) {
	struct request *request = search->request;
	auto_free char *written = parent_of(path);
	auto_free char *folder = search->steps_left-- > 0 ? realpath(written, NULL) : NULL;
	if (!folder)
		return false;
	auto_free char *file = xasprintf("%s/%s", folder, basename(path)), *prefix = prefix_of(folder);
	struct stat info;
	if (lstat(file, &info) < 0 || S_ISDIR(info.st_mode))
		return false;
	is_trusted &= !is_in_workspace(request, written) && !is_in_workspace(request, file);
	/* What is in there needs its libraries from all over the store. */
	if (is_trusted && path_is_within(NIX_STORE, file))
		grant(request, NIX_STORE);
	if (!is_visible(request, file) && !grant_file(search, file, prefix, is_trusted))
		return false;
	if (!is_in_base(file)) {
		grant_folder_link(request, written, folder);
		follow_venv(search, prefix, is_trusted);
	}

	char target[PATH_MAX] = "";
	if (readlink(file, target, sizeof target - 1) > 0) {
		auto_free char *next =
			target[0] == '/' ? xstrdup(target) : xasprintf("%s/%s", folder, target);
		return follow(search, next, is_trusted) || search->asker != ASKER_NOBODY;
	}
	if (!is_in_base(file) && search->asker != ASKER_VENV) {
		follow_interpreter(search, file, is_trusted);
	}
	return true;
}

/* *found stays NULL if the host has no such command, or if it may not be granted. */
static int grant_program(struct search *search, const char *name, bool is_trusted, char **found,
                         struct error *err) {
	const struct request *request = search->request;
	auto_free char *path = NULL;
	if (!strchr(name, '/') && shims_which(name, search->folder, &path, err) < 0)
		return -1;
	if (strchr(name, '/') && (name[0] == '/' || request->workspace))
		path = name[0] == '/' ? xstrdup(name) : xasprintf("%s/%s", request->workdir, name);
	search->steps_left = STEPS_MAX;
	if (!path || access(path, X_OK) < 0)
		return 0;
	const size_t bins_before = search->bins.count;
	if (!strchr(name, '/') || !is_in_workspace(request, path))
		add_bin(search, path); /* Added before its interpreter's folder. */
	if (follow(search, path, is_trusted))
		*found = xstrdup(path);
	while (!*found && search->bins.count > bins_before)
		free(search->bins.items[--search->bins.count]);
	return 0;
}

static int grant_tool(struct search *search, const char *name, struct error *err) {
	auto_free char *found = NULL;
	if (grant_program(search, name, true, &found, err) < 0)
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
	if (grant_program(search, name, !request->source.names_command, &request->command_path, err) <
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
	if (!real || (text_equal(own, systems) && is_in_base(real)))
		return 0;
	if (grant_program(search, name, true, &found, err) < 0)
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
		search->steps_left = STEPS_MAX;
		if (entry->d_type != DT_REG && !path_is_within_any(&request->masks, settings) &&
		    beneath_stat(top, settings, &info) == 0 && S_ISREG(info.st_mode))
			follow(search, python, false);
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
		search->steps_left = STEPS_MAX;
		if (*prefix == '/' && *request_variable(search->request, rows[i].variable) == '\0' &&
		    follow(search, path, true))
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
	const size_t left = rank_of(*(char *const *)a), right = rank_of(*(char *const *)b);
	return (left > right) - (left < right);
}

/* A folder that follows /usr/bin for the caller must not hide the system's commands. */
static void extend_path(struct request *request, struct strlist *bins) {
	const size_t systems = rank_of("/usr/bin") ?: SIZE_MAX;
	auto_strlist struct strlist folders = { 0 };
	size_t i = 0;
	qsort(bins->items, bins->count, sizeof(char *), in_callers_order);
	for (; i < bins->count && rank_of(bins->items[i]) < systems; i++)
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
	grant(request, NIX_STORE);
	grants_add(&request->grants, GRANT_LINK, bin, "/run/current-system/sw/bin");
	request_set_variable(request, xasprintf("PATH=%s:%s", request_variable(request, "PATH"), bin));
}

int toolchain_prepare(struct request *request, struct error *err) {
	const bool starts_below = request->start_dir && is_in_workspace(request, request->start_dir);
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
		if (real && !(is_visible(request, found) && is_visible(request, real)) &&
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
		    !is_visible(request, found))
			return xasprintf("The command %s is on the host but not in the sandbox; add --tool %s.",
			                 name, name);
	}
	return NULL;
}
