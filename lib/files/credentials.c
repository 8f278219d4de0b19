#include "files/credentials.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "base/io/file.h"
#include "base/path.h"
#include "base/text/text.h"

static bool is_shown(const struct credential_rules *rules, const char *path) {
	auto_free char *whole = path_absolute(rules->workspace, path);
	for (size_t i = 0; i < rules->shown->count; i++) {
		auto_free char *shown = path_absolute(rules->workspace, rules->shown->items[i]);
		if (path_is_within(shown, whole))
			return true;
	}
	return false;
}

static bool is_credential(const struct credential_rules *rules, const char *pattern,
                          const char *name) {
	if (fnmatch(pattern, name, FNM_CASEFOLD) != 0)
		return false;
	for (size_t i = 0; i < rules->examples.count; i++)
		if (fnmatch(rules->examples.items[i], name, FNM_CASEFOLD) == 0)
			return false;
	auto_free char *venv = xasprintf("%s/%s/pyvenv.cfg", rules->workspace, name);
	return !text_starts_with(name, ".env") ||
	       access(venv, F_OK) < 0; /* Virtual environments are often named .env. */
}

/* A pattern with a slash is a plain path; any other is matched against the top level's names. */
int credentials_find(const struct credential_rules *rules, struct strlist *names) {
	for (size_t i = 0; i < rules->patterns.count; i++)
		if (strchr(rules->patterns.items[i], '/') && !is_shown(rules, rules->patterns.items[i]))
			strlist_add(names, rules->patterns.items[i]);
	auto_closedir DIR *top = file_open_folder(AT_FDCWD, rules->workspace);
	for (const struct dirent *entry; top && (entry = file_next_entry(top));)
		for (size_t i = 0; i < rules->patterns.count; i++)
			if (is_credential(rules, rules->patterns.items[i], entry->d_name) &&
			    !is_shown(rules, entry->d_name))
				strlist_add(names, entry->d_name);
	return errno == 0 ? 0 : -1;
}

void credentials_list_absent(const struct credential_rules *rules, struct strlist *paths) {
	for (size_t i = 0; i < rules->patterns.count; i++) {
		auto_free char *name = xstrdup(rules->patterns.items[i]);
		if (text_ends_with(name, "*"))
			name[strlen(name) - 1] = '\0';
		auto_free char *path = path_absolute(rules->workspace, name);
		if (path_is_plain(name) && !strpbrk(name, "*?[") && !is_shown(rules, name) &&
		    faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) < 0 && errno == ENOENT)
			strlist_add(paths, name);
	}
}

bool credentials_cover(const struct credential_rules *rules, const char *path) {
	auto_free char *top = xcheck(strndup(path, strcspn(path, "/")));
	for (size_t i = 0; i < rules->patterns.count; i++) {
		const char *pattern = rules->patterns.items[i];
		if (strchr(pattern, '/') ? path_is_within(pattern, path) && !is_shown(rules, pattern)
		                         : is_credential(rules, pattern, top) && !is_shown(rules, top))
			return true;
	}
	return false;
}
