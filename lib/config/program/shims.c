#include "config/program/shims.h"

#include <ctype.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>

#include "base/io/file.h"
#include "base/path.h"
#include "base/strlist.h"
#include "base/text/text.h"

/* pyenv and its siblings: ROOT/shims/NAME stands for ROOT/versions/VERSION/bin/NAME. */
static const struct manager {
	const char *name, *variable, *file;
	const char *prefixes; /* that a version's name may have and its folder not, in turn */
} managers[] = {
	{ "pyenv", "PYENV_VERSION", ".python-version", "python-" },
	{ "rbenv", "RBENV_VERSION", ".ruby-version", "ruby-" },
	{ "nodenv", "NODENV_VERSION", ".node-version", "node- v" },
	{ "goenv", "GOENV_VERSION", ".go-version", "go- go" },
	{ "jenv", "JENV_VERSION", ".java-version", "" },
};

static bool is_executable(const char *path) {
	struct stat info;
	return stat(path, &info) == 0 && S_ISREG(info.st_mode) && access(path, X_OK) == 0;
}

/* The start of a regular file, or NULL. The caller frees it. */
static char *read_start(const char *folder, const char *name) {
	auto_free char *path = xasprintf("%s/%s", folder, name);
	return file_read_start(path);
}

/* `text` may be NULL. */
static void split_lines(struct strlist *lines, const char *text) {
	if (text)
		strlist_split(lines, text + (text_starts_with(text, TEXT_MARK) ? strlen(TEXT_MARK) : 0),
		              "\r\n");
}

static char *read_nearest(const char *folder, const char *name) {
	auto_free char *at = xstrdup(folder);
	for (;;) {
		char *text = read_start(at, name);
		char *slash = strrchr(at, '/');
		if (text || !slash)
			return text;
		*slash = '\0';
	}
}

/* VERSIONS/VERSION, or else the latest release among VERSIONS/VERSION followed by the pattern
 * `rest`; or NULL. pyenv-virtualenv's names have slashes. */
static char *find_version(const char *versions, const char *version, const char *rest) {
	static const char plain[] = TEXT_ALNUM ".-_+/";
	if (!path_is_plain(version) || version[strspn(version, plain)] != '\0')
		return NULL;
	auto_free char *exact = xasprintf("%s/%s", versions, version);
	if (access(exact, F_OK) == 0)
		return xstrdup(exact);
	auto_free char *pattern = xasprintf("%s%s", exact, rest);
	__attribute__((cleanup(globfree))) glob_t found = { 0 };
	const char *latest = NULL;
	glob(pattern, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *added = found.gl_pathv[i] + strlen(exact); /* Not 3.13.0rc1, or 3.13.1t. */
		const bool is_release = *added != '.' || added[strspn(added, TEXT_DIGITS ".")] == '\0';
		if (is_release && (!latest || strverscmp(found.gl_pathv[i], latest) > 0))
			latest = found.gl_pathv[i];
	}
	return latest ? xstrdup(latest) : NULL;
}

static const char *without_prefixes(const struct manager *manager, const char *version) {
	auto_strlist struct strlist prefixes = { 0 };
	strlist_split(&prefixes, manager->prefixes, " ");
	for (size_t i = 0; i < prefixes.count; i++)
		version += text_starts_with(version, prefixes.items[i]) ? strlen(prefixes.items[i]) : 0;
	return version;
}

/* The message omits the version: the version file could be a symlink to any host file, whose
 * contents would then leak. */
static int refuse_version(const char *manager, const char *name, struct error *err) {
	error_set(err, ERROR_NOT_FOUND, "the version of %.100s that %s selects here is not installed",
	          name, manager);
	return error_hint(err, "install it with %s, or select another", manager);
}

/* Leaves *found NULL if the version manager would fall back to the rest of PATH. */
static int resolve_shim(const struct manager *manager, const char *root, const char *name,
                        const char *folder, char **found, struct error *err) {
	const char *chosen = getenv(manager->variable);
	auto_free char *text = chosen && *chosen ? xstrdup(chosen)
	                                         : read_nearest(folder, manager->file) ?: read_start(root, "version");
	auto_free char *versions = xasprintf("%s/versions", root);
	auto_strlist struct strlist lines = { 0 }, wanted = { 0 };
	split_lines(&lines, text);
	for (size_t i = 0; i < lines.count; i++)
		if (lines.items[i][0] != '#')
			strlist_split(&wanted, lines.items[i], ": \t");
	for (size_t i = 0; i < wanted.count && !text_equal(wanted.items[i], "system"); i++) {
		auto_free char *prefix =
			find_version(versions, wanted.items[i], ".*")
				?: find_version(versions, without_prefixes(manager, wanted.items[i]), ".*");
		if (!prefix)
			return refuse_version(manager->name, name, err);
		auto_free char *path = xasprintf("%s/bin/%s", prefix, name);
		if (is_executable(path)) {
			*found = xstrdup(path);
			break;
		}
	}
	return 0;
}

/* The quoted string on the line that starts with `key` in a simple TOML file, or NULL. */
static char *toml_text(const char *text, const char *key) {
	const char *line = text;
	while (line && !text_starts_with(line += strspn(line, " \t\n"), key))
		line = strchr(line, '\n');
	const char *quote = line ? strpbrk(line, "\"'") : NULL;
	return quote ? xcheck(strndup(quote + 1, strcspn(quote + 1, "\"'"))) : NULL;
}

/* `rustup override` writes a line "FOLDER" = "TOOLCHAIN". The nearest folder with a choice decides.
 */
static char *rustups_choice(const char *home, const char *folder) {
	const char *chosen = getenv("RUSTUP_TOOLCHAIN");
	if (chosen && *chosen)
		return xstrdup(chosen);
	auto_free char *settings = read_start(home, "settings.toml"), *at = xstrdup(folder);
	for (char *end = strchr(at, '\0'); end; end = strrchr(at, '/')) {
		*end = '\0';
		auto_free char *key = xasprintf("\n\"%s\" =", at);
		const char *override = settings ? strstr(settings, key) : NULL;
		if (override)
			return toml_text(override + strlen(key), "");
		auto_free char *file =
			read_start(at, "rust-toolchain") ?: read_start(at, "rust-toolchain.toml");
		if (file && !strchr(file, '='))
			return xcheck(strndup(file, strcspn(file, " \r\n")));
		if (file && strstr(file, "channel"))
			return toml_text(file, "channel");
	}
	return toml_text(settings, "default_toolchain");
}

static bool is_rustups_proxy(const char *bin, const char *path) {
	auto_free char *rustup = xasprintf("%s/rustup", bin);
	struct stat proxy, original;
	/* A proxy is a link to rustup, or in a container image a copy of it. */
	return !text_equal(path, rustup) && stat(rustup, &original) == 0 && stat(path, &proxy) == 0 &&
	       proxy.st_size == original.st_size;
}

static int resolve_rustup_proxy(const char *name, const char *folder, char **found,
                                struct error *err) {
	const char *own = getenv("RUSTUP_HOME");
	auto_free char *home = own ? xstrdup(own) : xasprintf("%s/.rustup", getenv("HOME") ?: "");
	auto_free char *toolchains = xasprintf("%s/toolchains", home);
	auto_free char *choice = rustups_choice(home, folder);
	auto_free char *prefix = choice ? find_version(toolchains, choice, "-[a-z]*") : NULL;
	auto_free char *path = prefix ? xasprintf("%s/bin/%s", prefix, name) : NULL;
	if (!path || !is_executable(path))
		return refuse_version("rustup", name, err);
	*found = xstrdup(path);
	return 0;
}

/* asdf and mise: ROOT/shims/NAME stands for ROOT/installs/TOOL/VERSION/bin/NAME. A line of theirs
 * is TOOL VERSION..., or TOOL = "VERSION". Returns 1 if `line` decides what `name` is. */
static int try_tool_line(const char *root, const char *line, const char *name, char **found,
                         struct error *err) {
	auto_strlist struct strlist words = { 0 };
	auto_free char *setting = xcheck(strndup(line, strcspn(line, "#")));
	strlist_split(&words, setting, " \t=\"'[],{}");
	const char *tool = words.count > 1 ? words.items[0] : "";
	if (strstr(root, "mise"))
		tool = text_equal(tool, "nodejs") ? "node" : text_equal(tool, "golang") ? "go" : tool;
	auto_free char *installs = xasprintf("%s/installs", root),
				   *versions = find_version(installs, tool, "");
	auto_free char *any = xasprintf("%s/*/{.,go}/bin/%s", versions ?: "", name);
	__attribute__((cleanup(globfree))) glob_t providers = { 0 };
	if (!versions || glob(any, GLOB_BRACE, NULL, &providers) != 0)
		return 0;
	for (size_t i = 1; i < words.count; i++) {
		if (text_equal(words.items[i], "system"))
			return 1;
		auto_free char *prefix = find_version(versions, words.items[i], ".*");
		auto_free char *path =
			xasprintf("%s/%sbin/%s", prefix ?: "", text_equal(tool, "golang") ? "go/" : "", name);
		if (prefix && is_executable(path)) {
			*found = xstrdup(path);
			return 1;
		}
	}
	return refuse_version(strstr(root, "mise") ? "mise" : "asdf", name, err);
}

static int resolve_tool_shim(const char *root, const char *name, const char *folder, char **found,
                             struct error *err) {
	static const char *const files[] = { "mise.local.toml", "mise.toml", ".mise.toml",
		                                 ".config/mise/config.toml", ".tool-versions" };
	const char *const starts[] = { folder, getenv("HOME") ?: "" };
	auto_strlist struct strlist lines = { 0 };
	for (char **entry = environ; *entry; entry++) {
		const char *end = strstr(*entry, "_VERSION=");
		if (!end || !(text_starts_with(*entry, "ASDF_") || text_starts_with(*entry, "MISE_")) ||
		    end < *entry + 5)
			continue;
		strlist_adopt(&lines, xasprintf("%.*s %s", (int)(end - *entry - 5), *entry + 5,
		                                strchr(end, '=') + 1));
		for (char *letter = lines.items[lines.count - 1]; *letter != ' '; letter++)
			*letter = (char)tolower((unsigned char)*letter);
	}
	for (size_t start = 0; start < COUNT_OF(starts); start++) {
		auto_free char *at = xstrdup(starts[start]);
		for (char *end = strchr(at, '\0'); end; end = strrchr(at, '/')) {
			*end = '\0';
			for (size_t i = strstr(root, "mise") ? 0 : COUNT_OF(files) - 1; i < COUNT_OF(files);
			     i++) {
				auto_free char *text = read_start(at, files[i]);
				split_lines(&lines, text);
			}
		}
	}
	int outcome = 0;
	for (size_t i = 0; i < lines.count && outcome == 0; i++)
		outcome = try_tool_line(root, lines.items[i], name, found, err);
	return outcome < 0 ? -1 : 0;
}

static int look_in(const char *bin, const char *name, const char *folder, char **found,
                   struct error *err) {
	auto_free char *path = xasprintf("%s/%s", bin, name);
	if (!is_executable(path))
		return 0;
	if (is_rustups_proxy(bin, path))
		return resolve_rustup_proxy(name, folder, found, err);
	if (!text_ends_with(bin, "/shims") && !text_ends_with(bin, "/.volta/bin")) {
		*found = xstrdup(path);
		return 0;
	}
	auto_free char *root = xcheck(strndup(bin, strlen(bin) - strlen("/shims")));
	auto_free char *script = read_start(bin, name);
	if (strstr(basename(root), "asdf") || strstr(basename(root), "mise"))
		return resolve_tool_shim(root, name, folder, found, err);
	for (size_t i = 0; i < COUNT_OF(managers); i++)
		if (strstr(root, managers[i].name) || (script && strstr(script, managers[i].name)))
			return resolve_shim(&managers[i], root, name, folder, found, err);
	error_set(err, ERROR_NOT_FOUND,
	          "%.300s is a shim of a version manager that agentrun does not know", path);
	return error_hint(
		err, "put the real program's folder first on PATH, or name it with its whole path");
}

int shims_which(const char *name, const char *folder, char **found, struct error *err) {
	auto_strlist struct strlist bins = { 0 };
	strlist_split(&bins, getenv("PATH") ?: "", ":");
	*found = NULL;
	for (size_t i = 0; i < bins.count && !*found; i++) {
		/* Skip relative entries, which would name a different folder in the sandbox. */
		if (bins.items[i][0] == '/' && look_in(bins.items[i], name, folder, found, err) < 0)
			return -1;
	}
	return 0;
}
