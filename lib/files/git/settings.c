#include "files/git/settings.h"

#include <fnmatch.h>
#include <string.h>

#include "base/io/file.h"
#include "base/path.h"
#include "base/text/text.h"
#include "files/git/host_git.h"
#include "files/git/index.h"
#include "files/git/worktree.h"

enum { FILE_MAX_BYTES = 4 << 20 };

/* None of these can name a program or hold a secret. */
static const char copied_keys[] =
	"user.name user.email author.name author.email committer.name committer.email "
	"core.autocrlf core.eol core.safecrlf init.defaultbranch branch.autosetupmerge pull.ff "
	"pull.rebase merge.ff merge.conflictstyle merge.renormalize merge.autostash rebase.autosquash "
	"rebase.autostash rebase.updaterefs rerere.enabled rerere.autoupdate";

static const struct {
	const char *variable, *key;
} identity_variables[] = {
	{ "GIT_AUTHOR_NAME", "author.name" },
	{ "GIT_AUTHOR_EMAIL", "author.email" },
	{ "GIT_COMMITTER_NAME", "committer.name" },
	{ "GIT_COMMITTER_EMAIL", "committer.email" },
};

struct setting {
	const char *key, *value;
	/* not from the repository's own config, which git in the sandbox reads itself */
	bool is_callers;
};

/* The listing has "SCOPE\0KEY\nVALUE\0" for each. The caller frees the array. */
static struct setting *split_listing(struct buffer *listing, size_t *count) {
	struct setting *settings = NULL;
	for (char *scope = listing->data, *key; scope < listing->data + listing->size;) {
		if ((key = scope + strlen(scope) + 1) >= listing->data + listing->size)
			break;
		char *next = key + strlen(key) + 1, *value = key;
		strsep(&value, "\n");
		settings = xgrow(settings, *count, sizeof *settings);
		settings[(*count)++] =
			(struct setting){ key, value ?: "true", !text_has_word("local worktree", " ", scope) };
		scope = next;
	}
	return settings;
}

static void add_quoted(struct buffer *config, const char *text, size_t length) {
	buffer_add_text(config, "\"");
	for (size_t i = 0; i < length; i++)
		buffer_printf(config, strchr("\"\\\n", text[i]) ? "\\%c" : "%c",
		              text[i] == '\n' ? 'n' : text[i]);
	buffer_add_text(config, "\"");
}

/* A key is SECTION.NAME or SECTION.SUBSECTION.NAME. */
static void add_setting(struct buffer *config, const char *key, const char *value) {
	const char *first = strchr(key, '.'), *last = strrchr(key, '.');
	buffer_printf(config, "[%.*s%s", (int)(first - key), key, first < last ? " " : "");
	if (first < last)
		add_quoted(config, first + 1, (size_t)(last - first) - 1);
	buffer_printf(config, "]\n\t%s = ", last + 1);
	add_quoted(config, value, strlen(value));
	buffer_add_text(config, "\n");
}

/* Reads the file that `key` names, or the one that git looks for when nothing sets it. */
static void copy_file(const struct setting *settings, size_t count, const char *key,
                      const char *usual_name, struct buffer *into) {
	const char *base = getenv("XDG_CONFIG_HOME");
	auto_free char *usual = xasprintf("%s/git/%s", base && *base ? base : "~/.config", usual_name);
	const char *named = usual;
	for (size_t i = 0; i < count; i++)
		if (settings[i].is_callers && text_equal(settings[i].key, key))
			named = settings[i].value;
	auto_free char *path = path_from("/nonexistent", named);
	auto_close int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0 || file_read_all(fd, FILE_MAX_BYTES, into) < 0)
		buffer_free(into);
}

static void add_attributes_file(const struct worktree *tree, const char *path, struct buffer *all) {
	auto_close int fd = all->size < FILE_MAX_BYTES ? worktree_open_file(tree, path, O_RDONLY) : -1;
	struct stat info;
	if (fd >= 0 && fstat(fd, &info) == 0 && S_ISREG(info.st_mode))
		(void)!file_read_all(fd, FILE_MAX_BYTES, all);
	buffer_add_text(all, "\n");
}

static void collect_attributes(const char *folder, const struct buffer *global,
                               struct buffer *all) {
	auto_worktree struct worktree tree = WORKTREE_INIT;
	auto_git_index struct git_index index = { 0 };
	buffer_printf(all, "%s\n", buffer_text(global));
	if (worktree_open(folder, &tree) < 0)
		return;
	add_attributes_file(&tree, ".git/info/attributes", all);
	add_attributes_file(&tree, ".gitattributes", all);
	auto_free char *path = worktree_index_path(&tree);
	auto_close int fd = worktree_open_file(&tree, path, O_RDONLY);
	const bool has_index = git_index_read(fd, &index);
	for (struct git_entry entry = { 0 }; has_index && git_index_next(&index, &entry);)
		if (text_ends_with(entry.path, "/.gitattributes"))
			add_attributes_file(&tree, entry.path, all);
}

/* For a key such as "filter.NAME.clean" or "merge.NAME.driver", returns it without its last part;
 * for any other key, NULL. The caller frees it. */
static char *driver_of(const char *key) {
	static const char *const patterns[] = { "filter.?*.clean", "filter.?*.smudge",
		                                    "filter.?*.process", "merge.?*.driver" };
	for (size_t i = 0; i < COUNT_OF(patterns); i++)
		if (fnmatch(patterns[i], key, 0) == 0)
			return xcheck(strndup(key, (size_t)(strrchr(key, '.') - key)));
	return NULL;
}

static bool is_named_in(const char *driver, const struct buffer *attributes) {
	auto_free char *attribute = xstrdup(driver);
	*strchr(attribute, '.') = '=';
	return text_has_word(attributes->data, " \t\r\n", attribute);
}

/* git ignores a failing filter unless the filter is marked required. A required filter must have
 * both clean and smudge commands, so both default to cat. */
static void require_filter(struct buffer *config, const char *driver) {
	static const char *const defaults[][2] = { { "clean", "cat" },
		                                       { "smudge", "cat" },
		                                       { "required", "true" } };
	for (size_t i = 0; i < COUNT_OF(defaults); i++) {
		auto_free char *key = xasprintf("%s.%s", driver, defaults[i][0]);
		add_setting(config, key, defaults[i][1]);
	}
}

/* Copies the caller's filter and merge drivers. A driver's command line can hold a secret, so it is
 * copied only if the workspace's attributes name that driver. The others are set to `false`, so
 * that they fail if used. */
static void add_drivers(const char *folder, const struct setting *settings, size_t count,
                        struct git_settings *into) {
	enum { DRIVERS_MAX = 100 };
	auto_buffer struct buffer attributes = { 0 };
	auto_strlist struct strlist filters = { 0 };
	for (const struct setting *setting = settings; setting < settings + count; setting++) {
		auto_free char *driver = driver_of(setting->key);
		if (!driver)
			continue;
		if (text_starts_with(driver, "filter.") && filters.count < DRIVERS_MAX &&
		    !strlist_has(&filters, driver)) {
			strlist_add(&filters, driver);
			require_filter(&into->config, driver);
		}
		if (!setting->is_callers)
			continue;
		if (attributes.size == 0)
			collect_attributes(folder, &into->attributes, &attributes);
		add_setting(&into->config, setting->key,
		            is_named_in(driver, &attributes) ? setting->value : "false");
	}
	into->has_filters = filters.count > 0;
}

void git_settings_load(const char *folder, struct git_settings *into) {
	auto_buffer struct buffer listing = { 0 };
	size_t count = 0;
	into->is_unread =
		!host_git_run(folder, "config --list --show-scope -z", -1, FILE_MAX_BYTES, &listing);
	auto_free struct setting *settings = listing.size > 0 ? split_listing(&listing, &count) : NULL;
	for (size_t i = 0; i < count; i++)
		if (settings[i].is_callers && text_has_word(copied_keys, " ", settings[i].key))
			add_setting(&into->config, settings[i].key, settings[i].value);
	for (size_t i = 0; i < COUNT_OF(identity_variables); i++) {
		const char *value = getenv(identity_variables[i].variable);
		if (value)
			add_setting(&into->config, identity_variables[i].key, value);
	}
	copy_file(settings, count, "core.excludesfile", "ignore", &into->ignore);
	copy_file(settings, count, "core.attributesfile", "attributes", &into->attributes);
	if (into->ignore.size > 0)
		add_setting(&into->config, "core.excludesfile", GIT_SETTINGS_IGNORE);
	if (into->attributes.size > 0)
		add_setting(&into->config, "core.attributesfile", GIT_SETTINGS_ATTRIBUTES);
	/* The sandbox cannot see worktrees outside the workspace, so `git gc` would prune them. */
	add_setting(&into->config, "gc.worktreepruneexpire", "never");
	if (count > 0)
		add_drivers(folder, settings, count, into);
}

void git_settings_free(struct git_settings *settings) {
	buffer_free(&settings->config);
	buffer_free(&settings->ignore);
	buffer_free(&settings->attributes);
}
