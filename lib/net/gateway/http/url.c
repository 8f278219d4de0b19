#include "net/gateway/http/url.h"

#include <ctype.h>
#include <string.h>

#include "base/buffer.h"
#include "base/strlist.h"
#include "base/text/text.h"
#include "base/text/utf8.h"

enum { DECODINGS_MAX = 4 };

/* The byte that a %XX at the start stands for, or -1. */
static int escaped_byte(const char *bytes, size_t size) {
	if (size < 3 || bytes[0] != '%' || !isxdigit((unsigned char)bytes[1]) ||
	    !isxdigit((unsigned char)bytes[2]))
		return -1;
	return (int)strtol((const char[]){ bytes[1], bytes[2], '\0' }, NULL, 16);
}

size_t url_decode(char *bytes, size_t size) {
	size_t kept = 0;
	for (size_t at = 0; at < size; kept++) {
		const int byte = escaped_byte(bytes + at, size - at);
		bytes[kept] = byte < 0 ? bytes[at] : (char)byte;
		at += byte < 0 ? 1 : 3;
	}
	return kept;
}

static bool unify_escapes(const char *path, struct buffer *out) {
	for (size_t left = strlen(path); left > 0;) {
		const int byte = escaped_byte(path, left);
		if (byte < 0 && strchr("%#? ", *path))
			return false;
		if (byte < 0)
			buffer_add(out, path, 1);
		else if (isalnum(byte) || (byte != 0 && strchr("-._~", byte)))
			buffer_add(out, &(char){ (char)byte }, 1);
		else
			buffer_printf(out, "%%%02X", (unsigned)byte);
		path += byte < 0 ? 1 : 3;
		left -= byte < 0 ? 1 : 3;
	}
	return true;
}

/* Resolves "." and ".." in `path`, which starts with a slash. Extra leading slashes are dropped,
 * because a server could read the x in "//x" as a host name. */
static void resolve_dots(const char *path, struct buffer *out) {
	buffer_add_text(out, "");
	while (*path == '/') {
		const size_t length = strcspn(++path, "/");
		const bool is_dots = length > 0 && length <= 2 && strspn(path, ".") == length;
		const bool is_last = path[length] == '\0';
		if (is_dots && length == 2 && out->size > 0)
			buffer_cut(out, (size_t)((char *)memrchr(out->data, '/', out->size) - out->data));
		if (is_last || (!is_dots && (length > 0 || out->size > 0)))
			buffer_add_text(out, "/");
		buffer_add(out, path, is_dots ? 0 : length);
		path += length;
	}
}

/* Whether a lax server could read `path` as leaving its directory: one that decodes it repeatedly,
 * treats a backslash as a slash, or ignores what follows ";" in a segment. */
static bool could_traverse(const char *path) {
	auto_free char *plain = xstrdup(path);
	auto_strlist struct strlist segments = { 0 };
	size_t size = strlen(plain), before = 0;
	for (int round = 0; size != before; round++) {
		if (round == DECODINGS_MAX)
			return true;
		before = size;
		size = url_decode(plain, size);
	}
	if (text_has_control(plain, size) || !utf8_is_valid(plain, size))
		return true;
	plain[size] = '\0';
	strlist_split(&segments, plain, "/\\");
	for (size_t i = 0; i < segments.count; i++) {
		const char *segment = segments.items[i];
		if (text_starts_with(segment, "..") && strspn(segment, ". ") == strcspn(segment, ";?#"))
			return true;
	}
	return text_starts_with(plain, "/\\") || text_starts_with(plain, "//");
}

char *url_normalize_path(const char *path) {
	auto_buffer struct buffer unified = { 0 }, resolved = { 0 };
	if (*path != '/' || !unify_escapes(path, &unified))
		return NULL;
	resolve_dots(buffer_text(&unified), &resolved);
	return could_traverse(resolved.data) ? NULL : xstrdup(resolved.data);
}
