#include "sandbox/mountinfo.h"

#include <string.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/text/text.h"

/* A space or a backslash in a path is written as three octal digits. */
static char *unescape(char *path) {
	char *out = path;
	for (const char *in = path; *in != '\0'; in++) {
		if (in[0] == '\\' && strspn(in + 1, "01234567") >= 3) {
			*out++ = (char)((in[1] - '0') << 6 | (in[2] - '0') << 3 | (in[3] - '0'));
			in += 3;
		} else {
			*out++ = *in;
		}
	}
	*out = '\0';
	return path;
}

/* A line is: ID PARENT DEVICE ROOT MOUNT_POINT FLAGS [TAG...] - TYPE SOURCE OPTIONS. */
bool mountinfo_next(const char **text, struct mount_line *line) {
	enum { ROOT = 3, MOUNT_POINT, FIRST_TAG = 6 };
	struct strlist *fields = &line->fields;
	for (strlist_free(fields); **text != '\0'; strlist_free(fields)) {
		auto_free char *copy = xcheck(strndup(*text, strcspn(*text, "\n")));
		*text += strlen(copy);
		*text += **text == '\n';
		strlist_split(fields, copy, " ");
		for (size_t dash = FIRST_TAG; dash + 2 < fields->count; dash++) {
			if (!text_equal(fields->items[dash], "-"))
				continue;
			line->root = unescape(fields->items[ROOT]);
			line->mount_point = unescape(fields->items[MOUNT_POINT]);
			line->options = fields->items[fields->count - 1];
			return true;
		}
	}
	return false;
}

bool mountinfo_has_mount_in(const char *text, const char *folder) {
	bool found = false;
	for (struct mount_line line = { 0 }; mountinfo_next(&text, &line);)
		found |= path_is_within(folder, line.mount_point) && !text_equal(folder, line.mount_point);
	return found;
}
