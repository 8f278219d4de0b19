/* explain.c: the names of the hold reasons, and the hints that explain held changes. */
#include <string.h>

#include "base/text/escape.h"
#include "base/text/text.h"
#include "files/hold/hold.h"

enum { HINTS_MAX = 20, NAME_SHOWN = 120 };

static const struct {
	const char *name, *reason;
} holds[HOLD_COUNT] = {
	[HOLD_DOT_PATH] = { "dot_path", "editors, shells and git act on dot paths unasked" },
	[HOLD_NAME] = { "auto_run", "the host's tools run or obey files of that name unasked" },
	[HOLD_REPOSITORY] = { "bare_repository", "git would take it for a repository and obey it" },
	[HOLD_LINK] = { "link", "it links out of the tree or to a held path" },
	[HOLD_GIT] = { "git_incomplete", NULL },
	[HOLD_MOVED] = { "moved_to_held",
	                 "its contents seem to have moved to a held path, so it stays where it was" },
	[HOLD_FOLDER] = { "incomplete_folder", "the folder cannot work without its held files" },
	[HOLD_SPECIAL] = { "special_file", "only files, folders and links are written" },
	[HOLD_MASKED] = { "masked", "it would replace something that the program never saw" },
	[HOLD_GUARDED] = { "protected", "it would replace the run's own policy, log, key or result, or "
	                                "redirect a path that it was given" },
};

const char *hold_name(enum hold hold) {
	return holds[hold].name;
}

/* The folder that is held as a whole, or else the one that holds the file. */
static char *folder_of(const struct change *change) {
	const bool is_whole = change->path[change->held_length] == '/' || S_ISDIR(change->after.mode);
	return xcheck(strndup(change->path, is_whole
	                                        ? change->held_length
	                                        : (size_t)(basename(change->path) - change->path)));
}

void hold_explain(const struct change_set *set, struct strlist *hints) {
	auto_strlist struct strlist told = { 0 };
	size_t count = 0;
	auto_free struct change **listed = changes_listed(set, &count);
	for (size_t i = 0; i < count && told.count <= HINTS_MAX; i++) {
		const struct change *change = listed[i];
		/* git's data is held only along with some other file, which has its own hint. */
		const bool needs_hint =
			change->held && change->held != HOLD_GIT && !changes_is_cache(change);
		auto_free char *folder = needs_hint ? folder_of(change) : NULL;
		auto_free char *key = folder ? xasprintf("%d %s", change->held, folder) : NULL;
		if (!key || strlist_has(&told, key))
			continue;
		strlist_add(&told, key);
		size_t others = 0;
		for (size_t later = i + 1; later < count; later++) {
			auto_free char *its =
				listed[later]->held == change->held ? folder_of(listed[later]) : NULL;
			others += its && text_equal(its, folder);
		}
		auto_free char *more =
			others > 0 ? xasprintf(" and %zu more beside it", others) : xstrdup("");
		auto_buffer struct buffer name = { 0 };
		/* Escape the name, so that a quote in it cannot end the hint's quoting. */
		escape_json(&name, change->path, strnlen(change->path, NAME_SHOWN));
		strlist_adopt(
			hints,
			told.count > HINTS_MAX
				? xstrdup("More is held in other folders; see `held` in `files`.")
				: xasprintf("Held back \"%s\"%s: %s%s.", buffer_text(&name), more,
		                    holds[change->held].reason,
		                    change->held < HOLD_FINAL ? "; --trust GLOB lets it through" : ""));
	}
}
