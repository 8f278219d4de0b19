#include "config/program/shims.h"

#include <glob.h>
#include <string.h>
#include <sys/stat.h>

#include "base/io/file.h"
#include "base/strlist.h"
#include "base/text/text.h"

/* pyenv and its siblings: ROOT/shims/NAME stands for ROOT/versions/VERSION/bin/NAME. */
static const struct manager {
	const char *name, *variable, *file;
} managers[] = {
	{ "pyenv", "PYENV_VERSION", ".python-version" },
	{ "rbenv", "RBENV_VERSION", ".ruby-version" },
	{ "nodenv", "NODENV_VERSION", ".node-version" },
	{ "goenv", "GOENV_VERSION", ".go-version" },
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

static char *read_nearest(const char *folder, const char *name, const char *other_name) {
	auto_free char *at = xstrdup(folder);
	for (;;) {
		char *text = read_start(at, name);
		if (!text && other_name)
			text = read_start(at, other_name);
		char *slash = strrchr(at, '/');
		if (text || !slash)
			return text;
		*slash = '\0';
	}
}

/* VERSIONS/VERSION, or else the latest of VERSION.* or VERSION-*; or NULL. */
static char *find_version(const char *versions, const char *version, char separator) {
	static const char plain[] = TEXT_ALNUM ".-_+";
	if (version[0] == '.' || version[0] == '\0' || version[strspn(version, plain)] != '\0')
		return NULL;
	auto_free char *exact = xasprintf("%s/%s", versions, version);
	if (access(exact, F_OK) == 0)
		return xstrdup(exact);
	auto_free char *pattern = xasprintf("%s%c*", exact, separator);
	__attribute__((cleanup(globfree))) glob_t found = { 0 };
	const char *latest = NULL;
	glob(pattern, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		if (!latest || strverscmp(found.gl_pathv[i], latest) > 0)
			latest = found.gl_pathv[i];
	return latest ? xstrdup(latest) : NULL;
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
	                                         : read_nearest(folder, manager->file, NULL) ?: read_start(root, "version");
	auto_free char *versions = xasprintf("%s/versions", root);
	auto_strlist struct strlist lines = { 0 }, wanted = { 0 };
	strlist_split(&lines, text ?: "", "\r\n");
	for (size_t i = 0; i < lines.count; i++)
		if (lines.items[i][0] != '#')
			strlist_split(&wanted, lines.items[i], ": \t");
	for (size_t i = 0; i < wanted.count && !text_equal(wanted.items[i], "system"); i++) {
		auto_free char *prefix = find_version(versions, wanted.items[i], '.');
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

/* The quoted string that follows `key` in a simple TOML file, or NULL. */
static char *toml_text(const char *text, const char *key) {
	const char *line = text ? strstr(text, key) : NULL;
	const char *quote = line ? strpbrk(line, "\"'") : NULL;
	return quote ? xcheck(strndup(quote + 1, strcspn(quote + 1, "\"'"))) : NULL;
}

static char *rustups_choice(const char *home, const char *folder) {
	const char *chosen = getenv("RUSTUP_TOOLCHAIN");
	if (chosen && *chosen)
		return xstrdup(chosen);
	auto_free char *file = read_nearest(folder, "rust-toolchain", "rust-toolchain.toml");
	if (file && !strchr(file, '='))
		return xcheck(strndup(file, strcspn(file, " \r\n")));
	auto_free char *settings = read_start(home, "settings.toml");
	return toml_text(file, "channel") ?: toml_text(settings, "default_toolchain");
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
	auto_free char *prefix = choice ? find_version(toolchains, choice, '-') : NULL;
	auto_free char *path = prefix ? xasprintf("%s/bin/%s", prefix, name) : NULL;
	if (!path || !is_executable(path))
		return refuse_version("rustup", name, err);
	*found = xstrdup(path);
	return 0;
}

static int look_in(const char *bin, const char *name, const char *folder, char **found,
                   struct error *err) {
	auto_free char *path = xasprintf("%s/%s", bin, name);
	if (!is_executable(path))
		return 0;
	if (is_rustups_proxy(bin, path))
		return resolve_rustup_proxy(name, folder, found, err);
	if (!text_ends_with(bin, "/shims")) {
		*found = xstrdup(path);
		return 0;
	}
	auto_free char *root = xcheck(strndup(bin, strlen(bin) - strlen("/shims")));
	auto_free char *script = read_start(bin, name);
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
