#include "report/changes_text.h"

#include <inttypes.h>
#include <string.h>

#include "base/text/escape.h"
#include "base/text/text.h"
#include "files/git/gitdir.h"
#include "files/git/ignored.h"
#include "files/hold/hold.h"
#include "report/changes_json.h"

enum { FILES_SHOWN = 40, NAME_SHOWN = 200 };

static char *describe(const struct change *change) {
	struct buffer line = { 0 };
	buffer_printf(&line, "%s \"", changes_kind_name(change->kind));
	escape_json(&line, change->path, strnlen(change->path, NAME_SHOWN));
	buffer_printf(&line, "%s\"%s", S_ISDIR(change->after.mode) ? "/" : "",
	              strlen(change->path) > NAME_SHOWN ? "..." : "");
	if (S_ISREG(change->after.mode))
		buffer_printf(&line, ", %" PRId64 " bytes", change->after.size);
	if (change->link)
		buffer_add_text(&line, ", a link");
	if (change->held)
		buffer_printf(&line, ", held (%s)", hold_name(change->held));
	return line.data;
}

/* A program that edits the rules could otherwise keep any file out of the account. */
static bool edits_ignore_rules(const struct change_set *set) {
	for (const struct change *change = set->items; change < set->items + set->count; change++)
		if (!change->held && (strcasecmp(basename(change->path), ".gitignore") == 0 ||
		                      strcasestr(change->path, "/info/exclude")))
			return true;
	return false;
}

bool changes_text(const struct change_set *set, const char *workspace, bool is_discarded,
                  struct strlist *lines) {
	size_t count = 0, named = 0, minor = 0, gits = 0, gits_held = 0;
	auto_free struct change **listed = changes_listed(set, &count);
	auto_free bool *is_ignored = ignored_find(edits_ignore_rules(set) ? NULL : workspace, set);
	for (size_t i = 0; i < count; i++) {
		const struct change *change = listed[i];
		if (changes_is_cache(change) || is_ignored[change - set->items])
			minor++;
		else if (change->held == HOLD_GIT)
			gits_held++;
		else if (!change->held && gitdir_length(change->path) > 0)
			gits++;
		else if (named++ < FILES_SHOWN)
			strlist_adopt(lines, describe(change));
	}
	const uint64_t rest = set->unnamed + (named > FILES_SHOWN ? named - FILES_SHOWN : 0);
	if (rest > 0)
		strlist_adopt(lines, xasprintf("%" PRIu64 " more files changed", rest));
	if (gits + gits_held > 0)
		strlist_adopt(lines, xasprintf("git's data changed%s", gits_held > 0 ? ", held" : ""));
	if (minor > 0)
		strlist_adopt(lines,
		              xasprintf("%zu cached or ignored %s %s", minor, minor == 1 ? "file" : "files",
		                        is_discarded ? "discarded" : "changed"));
	return named + gits + gits_held > 0;
}
