#include "config/program/follow.h"

#include <glob.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/io/file.h"
#include "base/path.h"
#include "base/text/text.h"
#include "config/program/language.h"
#include "config/program/shims.h"
#include "spec/layout.h"

enum { STEPS_MAX = 40 };

bool follow_is_in_base(const char *path) {
	static const char *const base[] = { LAYOUT_SYSTEM_TREES, "/etc/alternatives" };
	for (size_t i = 0; i < COUNT_OF(base); i++)
		if (path_is_within(base[i], path))
			return true;
	return false;
}

bool follow_is_in_workspace(const struct request *request, const char *path) {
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

bool follow_is_visible(const struct request *request, const char *path) {
	return follow_is_in_base(path) || grants_show(&request->grants, path);
}

/* A symlink is recreated, not mounted, so that granting it does not expose its target. */
void follow_grant(struct request *request, const char *path) {
	char target[PATH_MAX] = "";
	struct stat info;
	if (follow_is_visible(request, path) || lstat(path, &info) < 0)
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
			follow_grant(request, path);
	}
}

/* If the path as written passes through a symlinked folder, recreates that symlink so that the same
 * path works in the sandbox. */
static void grant_folder_link(struct request *request, const char *written, const char *real) {
	auto_free char *written_prefix = prefix_of(written), *real_prefix = prefix_of(real);
	auto_free char *resolved = realpath(written_prefix, NULL);
	const bool is_prefix = resolved && text_equal(resolved, real_prefix);
	const char *from = is_prefix ? written_prefix : written, *to = is_prefix ? real_prefix : real;
	if (!text_equal(from, to) && path_is_plain(from + 1) && !follow_is_visible(request, from))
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

size_t follow_rank_of(const char *bin) {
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
	                      (search->steps_left == STEPS_MAX - 1 && follow_rank_of(folder) == 0);
	struct stat info;
	if ((!is_trusted && !is_proven) ||
	    ((!is_whole || (search->asker == ASKER_NOBODY && is_shared(prefix))) &&
	     lstat(file, &info) == 0 && !S_ISLNK(info.st_mode) && is_script(file)))
		return false;
	if (is_whole && !is_shared(prefix))
		grant_parts(request, prefix);
	follow_grant(request, file);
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
	is_trusted &=
		!follow_is_in_workspace(request, written) && !follow_is_in_workspace(request, file);
	/* What is in there needs its libraries from all over the store. */
	if (is_trusted && path_is_within(NIX_STORE, file))
		follow_grant(request, NIX_STORE);
	if (!follow_is_visible(request, file) && !grant_file(search, file, prefix, is_trusted))
		return false;
	if (!follow_is_in_base(file)) {
		grant_folder_link(request, written, folder);
		follow_venv(search, prefix, is_trusted);
	}

	char target[PATH_MAX] = "";
	if (readlink(file, target, sizeof target - 1) > 0) {
		auto_free char *next =
			target[0] == '/' ? xstrdup(target) : xasprintf("%s/%s", folder, target);
		return follow(search, next, is_trusted) || search->asker != ASKER_NOBODY;
	}
	if (!follow_is_in_base(file) && search->asker != ASKER_VENV) {
		follow_interpreter(search, file, is_trusted);
	}
	return true;
}

bool follow_path(struct search *search, const char *path, bool is_trusted) {
	search->steps_left = STEPS_MAX;
	return follow(search, path, is_trusted);
}

int follow_command(struct search *search, const char *name, bool is_trusted, char **found,
                   struct error *err) {
	const struct request *request = search->request;
	auto_free char *path = NULL;
	if (!strchr(name, '/') && shims_which(name, search->folder, &path, err) < 0)
		return -1;
	if (strchr(name, '/') && (name[0] == '/' || request->workspace))
		path = name[0] == '/' ? xstrdup(name) : xasprintf("%s/%s", request->workdir, name);
	if (!path || access(path, X_OK) < 0)
		return 0;
	const size_t bins_before = search->bins.count;
	if (!strchr(name, '/') || !follow_is_in_workspace(request, path))
		add_bin(search, path); /* Added before its interpreter's folder. */
	if (follow_path(search, path, is_trusted))
		*found = xstrdup(path);
	while (!*found && search->bins.count > bins_before)
		free(search->bins.items[--search->bins.count]);
	return 0;
}
