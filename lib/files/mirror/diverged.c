/* diverged.c: git's HEAD, its index and the current branch make sense only together. If the host's
 * new commit were pulled in under the session's older index, the session's next commit would revert
 * it. So once each side has changed one of them, none is pulled. */
#include <fcntl.h>
#include <string.h>

#include "base/io/file.h"
#include "base/text/text.h"
#include "files/git/gitdir.h"
#include "files/mirror/node.h"

/* The file that holds the copy's current branch, or NULL. The caller frees it. */
static char *branch_of(const struct mirror *mirror, const char *head) {
	static const char start[] = "ref: ";
	auto_close int fd = worktree_open_file(&mirror->config->copy, head, O_RDONLY);
	auto_buffer struct buffer text = { 0 };
	if (fd < 0 || file_read_all(fd, PATH_MAX, &text) < 0 ||
	    !text_starts_with(buffer_text(&text), start))
		return NULL;
	const char *name = text.data + strlen(start);
	return xasprintf(".git/%.*s", (int)strcspn(name, "\n"), name);
}

static void list_unit(const struct mirror *mirror, struct strlist *paths) {
	char *index = worktree_index_path(&mirror->config->host);
	char *head = xasprintf("%.*sHEAD", (int)(basename(index) - index), index);
	char *branch = branch_of(mirror, head);
	strlist_adopt(paths, index);
	strlist_adopt(paths, head);
	if (!branch)
		return;
	strlist_adopt(paths, branch);
	const struct node *loose = node_find(mirror, branch);
	if (!loose || loose->now[SIDE_COPY].mode == 0)
		strlist_add(paths, ".git/packed-refs");
}

void diverged_hold_back(const struct mirror *mirror, struct node *const *nodes,
                        enum decision *decisions, size_t count) {
	auto_strlist struct strlist unit = { 0 };
	bool host_has_changed = false, copy_has_changed = false;
	for (size_t i = 0; i < count; i++) {
		if (decisions[i] == DECISION_AGREED || !text_starts_with(nodes[i]->path, ".git/"))
			continue;
		if (unit.count == 0)
			list_unit(mirror, &unit);
		if (strlist_has(&unit, nodes[i]->path)) {
			host_has_changed |= decisions[i] != DECISION_PENDING;
			copy_has_changed |= decisions[i] != DECISION_PULL;
		}
	}
	for (size_t i = 0; i < unit.count; i++) {
		const struct node *node = node_find(mirror, unit.items[i]);
		copy_has_changed |= node && !node->is_dirty && node->is_pending;
	}
	/* The session's commits may also need an object that the host has pruned. */
	for (size_t i = 0; host_has_changed && copy_has_changed && i < count; i++)
		if (decisions[i] == DECISION_PULL &&
		    (strlist_has(&unit, nodes[i]->path) ||
		     (gitdir_is_object(nodes[i]->path) && nodes[i]->now[SIDE_HOST].mode == 0)))
			decisions[i] = DECISION_CONFLICT;
}
