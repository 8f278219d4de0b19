#include "init/fuse/nodes.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/fuse.h>
#include <search.h>
#include <string.h>
#include <sys/param.h>

#include "base/io/file.h"

static int compare(uint64_t a, uint64_t b) {
	return (a > b) - (a < b);
}

static int by_name(const void *first, const void *second) {
	const struct fuse_name *a = first, *b = second;
	return compare(a->parent->id, b->parent->id) ?: strcmp(a->text, b->text);
}

static int by_inode(const void *first, const void *second) {
	const struct fuse_node *a = first, *b = second;
	return compare(a->info.st_dev, b->info.st_dev) ?: compare(a->info.st_ino, b->info.st_ino);
}

static struct fuse_node *add_node(struct fuse_nodes *nodes, const struct stat *info) {
	struct fuse_node *node = xrealloc(NULL, 1, sizeof *node);
	if (nodes->free_count == 0)
		nodes->by_id = xgrow(nodes->by_id, nodes->count, sizeof(void *));
	*node = (struct fuse_node){
		.id = nodes->free_count > 0 ? nodes->free_ids[--nodes->free_count]
		                            : FUSE_ROOT_ID + nodes->count++,
		.info = *info,
		.fd = -1,
	};
	if (!S_ISDIR(info->st_mode)) {
		tdelete(node, &nodes->by_inode, by_inode); /* An earlier file that had this inode. */
		xcheck(tsearch(node, &nodes->by_inode, by_inode));
	}
	return nodes->by_id[node->id - FUSE_ROOT_ID] = node;
}

static struct fuse_node *find_inode(const struct fuse_nodes *nodes, const struct stat *info) {
	struct fuse_node *const *found =
		tfind(&(struct fuse_node){ .info = *info }, &nodes->by_inode, by_inode);
	return found ? *found : NULL;
}

static struct fuse_name *find_name(const struct fuse_nodes *nodes, struct fuse_node *parent,
                                   const char *text) {
	auto_free char *copy = xstrdup(text);
	struct fuse_name *const *found =
		tfind(&(struct fuse_name){ parent, .text = copy }, &nodes->by_name, by_name);
	return found ? *found : NULL;
}

static void add_name(struct fuse_nodes *nodes, struct fuse_node *node, struct fuse_node *parent,
                     const char *text) {
	struct fuse_name *name = xrealloc(NULL, 1, sizeof *name);
	*name = (struct fuse_name){ parent, node, xstrdup(text), node->names, &node->names };
	if (name->next)
		name->next->link = &name->next;
	node->names = name;
	parent->children++;
	xcheck(tsearch(name, &nodes->by_name, by_name));
}

/* Returns the node that had the name. `name` may be NULL. */
static struct fuse_node *remove_name(struct fuse_nodes *nodes, struct fuse_name *name) {
	if (!name)
		return NULL;
	struct fuse_node *node = name->node;
	tdelete(name, &nodes->by_name, by_name);
	name->parent->children--;
	if ((*name->link = name->next))
		name->next->link = name->link;
	free(name->text);
	free(name);
	return node;
}

void fuse_nodes_start(struct fuse_nodes *nodes) {
	*nodes = (struct fuse_nodes){ 0 };
	add_node(nodes, &(struct stat){ .st_mode = S_IFDIR });
}

static void keep(void *node) {
	(void)node;
}

void fuse_nodes_free(struct fuse_nodes *nodes) {
	for (size_t fd = 0; fd < nodes->fd_count; fd++)
		fuse_nodes_close(nodes, fd);
	while (nodes->by_name)
		remove_name(nodes, *(struct fuse_name **)nodes->by_name);
	tdestroy(nodes->by_inode, keep);
	for (size_t i = 0; i < nodes->count; i++)
		free(nodes->by_id[i]);
	free(nodes->by_id);
	free(nodes->free_ids);
	free(nodes->by_fd);
}

struct fuse_node *fuse_nodes_get(const struct fuse_nodes *nodes, uint64_t id) {
	return id - FUSE_ROOT_ID < nodes->count ? nodes->by_id[id - FUSE_ROOT_ID] : NULL;
}

/* The bound on the length also ends a loop of parents, which the host's own renames can cause. */
char *fuse_nodes_path(const struct fuse_node *node) {
	char path[PATH_MAX];
	char *start = path + sizeof path - 1;
	*start = '\0';
	for (; node->id != FUSE_ROOT_ID; node = node->names->parent) {
		const size_t size = node->names ? strlen(node->names->text) : 0;
		errno = node->names ? ENAMETOOLONG : ENOENT;
		if (!node->names || size + 1 > (size_t)(start - path))
			return NULL;
		start = memcpy(start - size, node->names->text, size);
		*--start = '/';
	}
	return xstrdup(*start == '/' ? start + 1 : start);
}

static bool is_needed(const struct fuse_node *node) {
	return node->id == FUSE_ROOT_ID || node->lookups > 0 || node->children > 0 || node->opens > 0;
}

/* Frees the node if nothing needs it, and then its parents likewise. */
static void collect(struct fuse_nodes *nodes, struct fuse_node *first) {
	auto_free uint64_t *pending = xgrow(NULL, 0, sizeof *pending);
	size_t count = 0;
	for (pending[count++] = first->id; count > 0;) {
		struct fuse_node *node = fuse_nodes_get(nodes, pending[--count]);
		if (!node || is_needed(node))
			continue;
		for (; node->names; remove_name(nodes, node->names)) {
			pending = xgrow(pending, count, sizeof *pending);
			pending[count++] = node->names->parent->id;
		}
		if (find_inode(nodes, &node->info) == node)
			tdelete(node, &nodes->by_inode, by_inode);
		nodes->by_id[node->id - FUSE_ROOT_ID] = NULL;
		nodes->free_ids = xgrow(nodes->free_ids, nodes->free_count, sizeof *nodes->free_ids);
		nodes->free_ids[nodes->free_count++] = node->id;
		free(node);
	}
}

/* A new file may get the inode of one that was removed. That matters for a link, whose target the
 * guest caches. */
static bool is_same(const struct fuse_node *node, const struct stat *info) {
	const struct stat *known = &node->info;
	return file_is_same(known, info) && (known->st_mode & S_IFMT) == (info->st_mode & S_IFMT) &&
	       (!S_ISLNK(info->st_mode) || known->st_ctim.tv_nsec == info->st_ctim.tv_nsec);
}

struct fuse_node *fuse_nodes_look_up(struct fuse_nodes *nodes, struct fuse_node *parent,
                                     const char *name, const struct stat *info) {
	struct fuse_node *node = remove_name(nodes, find_name(nodes, parent, name));
	if (!node || !is_same(node, info)) {
		node = find_inode(nodes, info);
		const bool is_hard_link =
			node && is_same(node, info) && (info->st_nlink > 1 || node->fd >= 0);
		node = is_hard_link ? node : add_node(nodes, info);
	}
	add_name(nodes, node, parent, name);
	node->info = *info;
	node->lookups++;
	return node;
}

void fuse_nodes_forget(struct fuse_nodes *nodes, uint64_t id, uint64_t lookups) {
	struct fuse_node *node = fuse_nodes_get(nodes, id);
	if (!node)
		return;
	node->lookups -= MIN(lookups, node->lookups);
	collect(nodes, node);
}

void fuse_nodes_unlink(struct fuse_nodes *nodes, struct fuse_node *parent, const char *name) {
	remove_name(nodes, find_name(nodes, parent, name));
}

void fuse_nodes_rename(struct fuse_nodes *nodes, struct fuse_node *parents[2], const char *names[2],
                       bool exchanges) {
	struct fuse_node *moved = remove_name(nodes, find_name(nodes, parents[0], names[0]));
	struct fuse_node *replaced = remove_name(nodes, find_name(nodes, parents[1], names[1]));
	if (moved)
		add_name(nodes, moved, parents[1], names[1]);
	if (replaced && exchanges)
		add_name(nodes, replaced, parents[0], names[0]);
}

int fuse_nodes_open(struct fuse_nodes *nodes, struct fuse_node *node, int fd) {
	if (node->fd < 0 && (node->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0)) < 0) {
		drop_fd(&fd);
		return -1;
	}
	while (nodes->fd_count <= (size_t)fd) {
		nodes->by_fd = xgrow(nodes->by_fd, nodes->fd_count, sizeof(void *));
		nodes->by_fd[nodes->fd_count++] = NULL;
	}
	nodes->by_fd[fd] = node;
	node->opens++;
	return 0;
}

int fuse_nodes_fd(const struct fuse_nodes *nodes, uint64_t handle) {
	return handle < nodes->fd_count && nodes->by_fd[handle] ? (int)handle : -1;
}

void fuse_nodes_close(struct fuse_nodes *nodes, uint64_t handle) {
	auto_close int fd = fuse_nodes_fd(nodes, handle);
	if (fd < 0)
		return;
	struct fuse_node *node = nodes->by_fd[fd];
	nodes->by_fd[fd] = NULL;
	if (--node->opens == 0)
		drop_fd(&node->fd);
	collect(nodes, node);
}
