/* names.c: the rules that go by a path's text alone. */
#include <fnmatch.h>
#include <string.h>

#include "base/text/utf8.h"
#include "files/hold/rules.h"

static bool matches(const struct strlist *patterns, const char *name) {
	for (size_t i = 0; i < patterns->count; i++)
		if (fnmatch(patterns->items[i], name, FNM_CASEFOLD) == 0)
			return true;
	return false;
}

/* File systems that ignore case also fold the Kelvin sign and the long s into ASCII, and some skip
 * invisible characters. */
char *names_fold(const char *piece, size_t length) {
	struct buffer name = { 0 };
	buffer_add_text(&name, "");
	for (size_t at = 0; at < length;) {
		const struct utf8_char next = utf8_next(piece + at, length - at);
		if (next.point == 0x212a || next.point == 0x17f)
			buffer_add_text(&name, next.point == 0x17f ? "s" : "k");
		else if (next.point < 0x80 || !utf8_is_hidden(next.point))
			buffer_add(&name, piece + at, next.size);
		at += next.size;
	}
	return name.data;
}

enum hold names_judge(const struct rules *rules, const char *path, bool is_file, size_t *length) {
	for (const char *piece = path;; piece = path + *length + 1) {
		*length = (size_t)(piece - path) + strcspn(piece, "/");
		const bool is_last = path[*length] == '\0';
		auto_free char *name = names_fold(piece, strcspn(piece, "/"));
		if (path_is_within(".git", piece))
			return HOLD_NONE;
		if (name[0] == '.' && !(is_last && is_file && matches(&rules->harmless, name)))
			return HOLD_DOT_PATH;
		if (matches(&rules->names, name))
			return HOLD_NAME;
		if (is_last)
			return HOLD_NONE;
	}
}

/* A glob with no slash matches a name at any depth, and one that matches a folder all within. */
static bool glob_covers(const char *glob, const char *path, size_t outer) {
	if (strchr(glob, '/')) {
		auto_free char *outside = xcheck(strndup(path, outer));
		return fnmatch(glob, path, FNM_LEADING_DIR) == 0 &&
		       (outer == 0 || fnmatch(glob, outside, FNM_LEADING_DIR) != 0);
	}
	for (const char *from = path + outer; from; from = strchr(from, '/'))
		if (fnmatch(glob, from += *from == '/', FNM_LEADING_DIR) == 0)
			return true;
	return false;
}

bool names_are_trusted(const struct rules *rules, const char *path, size_t outer) {
	for (size_t i = 0; i < rules->trusted->count; i++)
		if (glob_covers(rules->trusted->items[i], path, outer))
			return true;
	return false;
}
