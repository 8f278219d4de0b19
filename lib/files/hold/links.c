/* links.c: checks where a new symlink would lead on the host, following both the host's symlinks
 * and those in the change set. */
#include <string.h>

#include "base/io/beneath.h"
#include "base/text/text.h"
#include "files/git/gitdir.h"
#include "files/hold/rules.h"

enum { NESTED_LINKS_MAX = 40 }; /* Beyond this the kernel returns ELOOP, so the link is harmless. */
enum { LOOKUPS_MAX = 400 };     /* Per link. A link that needs more is held. */

struct search {
	const struct rules *rules;
	int lookups_left;
	struct strlist seen; /* paths already followed, so that a loop is walked only once */
};

/* Joins `target` to the link's folder as text, and returns false if it leaves the tree. A ".."
 * after a name is refused too: if that name were a symlink, the ".." could lead anywhere. */
static bool join_within_tree(const char *link, const char *target, struct buffer *path) {
	auto_strlist struct strlist pieces = { 0 };
	buffer_add(path, link, (size_t)(basename(link) - link));
	strlist_split(&pieces, target, "/");
	bool has_descended = false;
	for (size_t i = 0; i < pieces.count; i++) {
		if (text_equal(pieces.items[i], "..")) {
			if (has_descended || path->size == 0)
				return false;
			const char *slash = memrchr(path->data, '/', path->size - 1);
			buffer_cut(path, slash ? (size_t)(slash - path->data) + 1 : 0);
		} else if (!text_equal(pieces.items[i], ".")) {
			has_descended = true;
			buffer_printf(path, "%s/", pieces.items[i]);
		}
	}
	buffer_cut(path, path->size > 0 ? path->size - 1 : 0);
	return target[0] != '/';
}

/* `rest` is what follows the link in the path being resolved. Where the set replaces a symlink,
 * both the old and the new target are checked, because that change may still be held. */
static bool leads_safely(struct search *search, const char *link, const char *target,
                         const char *rest, int depth) {
	const struct rules *rules = search->rules;
	auto_free char *whole = xasprintf("%s%s", target, rest);
	auto_buffer struct buffer path = { 0 };
	size_t unused;
	if (depth > NESTED_LINKS_MAX)
		return true;
	if (!join_within_tree(link, whole, &path) || gitdir_length(path.data) > 0 ||
	    names_judge(rules, path.data, true, &unused) != HOLD_NONE)
		return false;
	if (strlist_has(&search->seen, path.data))
		return true;
	strlist_add(&search->seen, path.data);
	for (size_t end = 0; end < path.size;) {
		end += 1 + strcspn(path.data + end + 1, "/");
		auto_free char *step = xcheck(strndup(path.data, end));
		const struct change *change = changes_find(rules->set, step);
		struct stat info;
		if (search->lookups_left-- == 0 || worktree_stat(rules->target, step, &info) < 0)
			return false;
		auto_free char *old =
			S_ISLNK(info.st_mode) ? beneath_read_link(rules->target->top, step) : NULL;
		if ((S_ISLNK(info.st_mode) &&
		     !(old && leads_safely(search, step, old, path.data + end, depth + 1))) ||
		    (change && change->link &&
		     !leads_safely(search, step, change->link, path.data + end, depth + 1)))
			return false;
		if (!S_ISDIR(info.st_mode) && !(change && S_ISDIR(change->after.mode)))
			break;
	}
	return true;
}

bool links_is_safe(const struct rules *rules, const struct change *change) {
	struct search search = { .rules = rules, .lookups_left = LOOKUPS_MAX };
	const bool is_safe = leads_safely(&search, change->path, change->link, "", 0);
	strlist_free(&search.seen);
	return is_safe;
}
