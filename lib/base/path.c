#include "base/path.h"

#include <fnmatch.h>
#include <limits.h>
#include <string.h>

#include "base/buffer.h"
#include "base/text/text.h"

bool path_is_within(const char *folder, const char *path) {
	const size_t length = text_equal(folder, "/") ? 0 : strlen(folder);
	return strncmp(path, folder, length) == 0 && (path[length] == '/' || path[length] == '\0');
}

bool path_is_plain(const char *path) {
	return *path != '\0' && *path != '/' && strlen(path) < PATH_MAX && !strstr(path, "//") &&
	       !text_ends_with(path, "/") && !text_has_word(path, "/", ".") &&
	       !text_has_word(path, "/", "..");
}

static int rank(char byte) {
	return byte == '\0' ? 0 : byte == '/' ? 1 : (unsigned char)byte + 1;
}

int path_compare(const char *a, const char *b) {
	while (*a != '\0' && *a == *b)
		a++, b++;
	return rank(*a) - rank(*b);
}

int path_order(const void *a, const void *b) {
	return path_compare(*(char *const *)a, *(char *const *)b);
}

bool path_is_within_any(const struct strlist *folders, const char *path) {
	for (size_t i = 0; i < folders->count; i++)
		if (path_is_within(folders->items[i], path))
			return true;
	return false;
}

bool path_is_too_wide(const char *path) {
	auto_free char *home = getenv("HOME") ? realpath(getenv("HOME"), NULL) : NULL;
	return (home && path_is_within(path, home)) || text_has_word("/ /root /home", " ", path) ||
	       fnmatch("/home/*", path, FNM_PATHNAME) == 0;
}

char *path_absolute(const char *base, const char *path) {
	auto_strlist struct strlist pieces = { 0 };
	struct buffer result = { 0 };
	strlist_split(&pieces, path[0] == '/' ? "" : base, "/");
	strlist_split(&pieces, path, "/");
	buffer_add_text(&result, "");
	for (size_t i = 0; i < pieces.count; i++) {
		const char *slash = strrchr(result.data, '/');
		if (text_equal(pieces.items[i], ".."))
			buffer_cut(&result, slash ? (size_t)(slash - result.data) : 0);
		else if (!text_equal(pieces.items[i], "."))
			buffer_printf(&result, "/%s", pieces.items[i]);
	}
	buffer_add_text(&result, result.size == 0 ? "/" : "");
	return result.data;
}

char *path_from(const char *folder, const char *path) {
	if (text_starts_with(path, "~/") && getenv("HOME"))
		return xasprintf("%s%s", getenv("HOME"), path + 1);
	if (text_equal(path, "."))
		return xstrdup(folder);
	return *path == '/' ? xstrdup(path) : xasprintf("%s/%s", folder, path);
}

const char *path_beneath(const char *folder, const char *path) {
	if (!path_is_within(folder, path))
		return NULL;
	path += strlen(folder);
	return path + (*path == '/');
}

char *path_join(const char *folder, const char *path) {
	return xasprintf("%s%s%s", folder, *folder != '\0' && *path != '\0' ? "/" : "", path);
}

size_t path_count_slashes(const char *path) {
	size_t count = 0;
	for (; (path = strchr(path, '/')); path++)
		count++;
	return count;
}
