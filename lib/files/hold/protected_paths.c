/* protected_paths.c: holds, whatever --trust says, any change that would replace the run's own
 * policy, log, key or result files. */
#include <fcntl.h>
#include <string.h>

#include "base/io/beneath.h"
#include "files/hold/rules.h"

static void protect_path(struct change_set *set, const char *path, bool only_links) {
	auto_free char *own = path ? names_fold(path, strlen(path)) : NULL;
	for (struct change *change = set->items; own && change < set->items + set->count; change++) {
		if (only_links && !change->link)
			continue;
		auto_free char *changed = names_fold(change->path, strlen(change->path));
		const size_t length = strlen(changed);
		const bool is_on_the_way =
			strncasecmp(own, changed, length) == 0 &&
			(own[length] == '\0' || (own[length] == '/' && !S_ISDIR(change->after.mode)));
		const bool is_inside = !only_links && strncasecmp(own, changed, strlen(own)) == 0 &&
		                       (*own == '\0' || changed[strlen(own)] == '/');
		if (is_on_the_way || is_inside)
			change->held = HOLD_GUARDED;
	}
}

/* Also holds changes to host symlinks that lead to a protected file or to a folder above it,
 * because the caller's shell may have opened the file through one of them. */
static void protect_aliases(struct change_set *set, const char *top,
                            const struct strlist *guarded) {
	auto_close int folder = open(top, O_PATH | O_CLOEXEC);
	for (struct change *change = set->items; change < set->items + set->count; change++) {
		struct stat info;
		if ((change->after.mode == 0 && !S_ISLNK(change->old_mode)) ||
		    beneath_stat(folder, change->path, &info) < 0 || !S_ISLNK(info.st_mode))
			continue;
		auto_free char *link = path_absolute(top, change->path);
		auto_free char *real = realpath(link, NULL);
		for (size_t i = 0; real && i < guarded->count; i++)
			if (path_is_within(real, guarded->items[i]))
				change->held = HOLD_GUARDED;
	}
}

void hold_guard(struct change_set *set, const char *folder, const struct strlist *guarded,
                const struct strlist *named) {
	auto_free char *top = set->count > 0 ? realpath(folder, NULL) : NULL;
	for (size_t i = 0; top && i < guarded->count; i++)
		protect_path(set, path_beneath(top, guarded->items[i]), false);
	for (size_t i = 0; top && i < named->count; i++)
		protect_path(set, path_beneath(top, named->items[i]), true);
	if (top)
		protect_aliases(set, top, guarded);
}
