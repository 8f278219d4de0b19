#include "files/mirror/node.h"

#include <search.h>
#include <string.h>

#include "base/text/text.h"
#include "files/credentials.h"

/* The top of a linked worktree's repository. The path ".git" itself is a file there. */
static const char repository_path[] = ".git/";

static int by_path(const void *a, const void *b) {
	return strcmp(*(char *const *)a, *(char *const *)b);
}

struct node *node_find(const struct mirror *mirror, const char *path) {
	struct node *const *found = tfind(&path, &mirror->nodes, by_path);
	return found ? *found : NULL;
}

static struct node *add(struct mirror *mirror, struct node *parent, const char *path,
                        size_t length) {
	struct node *node = xcheck(calloc(1, sizeof *node + length + 1));
	node->path = memcpy(node + 1, path, length);
	node->parent = parent;
	for (enum side side = 0; side < SIDE_COUNT; side++)
		node->now[side].stamp = node->agreed[side] = STAMP_ABSENT;
	if (parent)
		LIST_INSERT_HEAD(&parent->children, node, sibling);
	xcheck(tsearch(node, &mirror->nodes, by_path));
	mirror->node_count++;
	mirror->path_bytes += length;
	return node;
}

struct node *node_get(struct mirror *mirror, const char *path) {
	struct node *node = node_find(mirror, path);
	const bool is_linked = mirror->config->copy.repository >= 0;
	if (node)
		return node;
	if (*path == '\0' || (is_linked && text_equal(path, repository_path)))
		return add(mirror, NULL, path, strlen(path));
	const size_t name_at = (size_t)(basename(path) - path);
	const bool is_in_repository_top =
		is_linked && name_at == strlen(repository_path) && text_starts_with(path, repository_path);
	auto_free char *above =
		xcheck(strndup(path, name_at == 0 || is_in_repository_top ? name_at : name_at - 1));
	return add(mirror, node_get(mirror, above), path, strlen(path));
}

void node_mark_dirty(struct mirror *mirror, struct node *node) {
	if (node->is_dirty || !node->parent)
		return;
	node->is_dirty = true;
	mirror->dirty = xgrow(mirror->dirty, mirror->dirty_count, sizeof(struct node *));
	mirror->dirty[mirror->dirty_count++] = node;
}

void node_relist(struct mirror *mirror, struct node *node) {
	const bool belongs = node->is_pending || node->reported;
	if (belongs && !node->is_listed)
		LIST_INSERT_HEAD(&mirror->changed, node, changed_link);
	else if (!belongs && node->is_listed)
		LIST_REMOVE(node, changed_link);
	node->is_listed = belongs;
}

static void node_free(void *item) {
	struct node *node = item;
	version_clear(&node->now[SIDE_HOST]);
	version_clear(&node->now[SIDE_COPY]);
	version_clear(&node->base);
	if (node->reported)
		version_clear(node->reported);
	free(node->reported);
	free(node);
}

static bool is_needed(const struct node *node) {
	return !node->parent || node->is_dirty || node->is_listed || !LIST_EMPTY(&node->children) ||
	       node->now[SIDE_HOST].mode || node->now[SIDE_COPY].mode || node->base.mode;
}

void node_prune(struct mirror *mirror, struct node *node) {
	for (struct node *parent; !is_needed(node); node = parent) {
		parent = node->parent;
		LIST_REMOVE(node, sibling);
		tdelete(node, &mirror->nodes, by_path);
		mirror->node_count--;
		mirror->path_bytes -= strlen(node->path);
		node_free(node);
	}
}

bool node_differs(const struct node *node, enum side side) {
	return node->agreed[side] != STAMP_DISPOSABLE && node->agreed[side] != node->now[side].stamp;
}

const struct worktree *node_tree(const struct mirror *mirror, enum side side) {
	return side == SIDE_HOST ? &mirror->config->host : &mirror->config->copy;
}

static bool is_named(const struct mirror_config *config, const char *path) {
	return path_is_within_any(config->masks, path) ||
	       (config->credentials && credentials_cover(config->credentials, path));
}

/* An editor that saves a masked file makes copies of it beside it. */
bool node_is_masked(const struct mirror *mirror, const char *path) {
	static const struct {
		const char *before, *after;
	} copies[] = { { "", "~" },    { "#", "#" },    { ".", ".sw" },
		           { "", ".sw" },  { "", ".bak" },  { "", ".orig" },
		           { "", ".tmp" }, { ".", ".tmp" }, { "", "___jb_" } };
	const char *name = basename(path);
	for (size_t i = 0; i < COUNT_OF(copies); i++) {
		const char *own = name + strlen(copies[i].before);
		const char *end = text_starts_with(name, copies[i].before) && *own != '\0'
		                      ? strstr(own + 1, copies[i].after)
		                      : NULL;
		auto_free char *original =
			end ? xasprintf("%.*s%.*s", (int)(name - path), path, (int)(end - own), own) : NULL;
		if (original && is_named(mirror->config, original))
			return true;
	}
	return is_named(mirror->config, path);
}

void node_expect_delay(const struct mirror *mirror) {
	if (mirror->config->expect_delay)
		mirror->config->expect_delay(mirror->config->context);
}

void nodes_free(struct mirror *mirror) {
	tdestroy(mirror->nodes, node_free);
	free(mirror->dirty);
}
